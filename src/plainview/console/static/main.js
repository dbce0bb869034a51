// Keeps the page up with the proxy, and sends what the owner decides.

import { byId } from "./dom.js";
import { showHeld } from "./held.js";
import { showTasks } from "./tasks.js";
import { addFilters, showTimeline } from "./timeline.js";

const POLL_MS = 1000;
const TOAST_MS = 5000;
const UNAUTHORIZED = 401;
let selected = "";
let newestRefresh = 0;
let toastTimer = 0;

/** The token leaves the address bar, where a shared screen or the history would show it. */
function takeToken() {
  if (!location.hash) return;
  localStorage.setItem("token", location.hash.slice(1));
  history.replaceState(null, "", "/");
}

/** @param {string} method @param {string} name */
async function call(method, name, id = "") {
  const headers = { Authorization: `Bearer ${localStorage.getItem("token")}` };
  const response = await fetch(`/api/${name}?${new URLSearchParams({ id })}`, { method, headers });
  const result = await response.json();
  if (!response.ok) throw new Error(result.error, { cause: response.status });
  return result;
}

/** @param {string} name */
async function act(name, id = "") {
  try {
    await call("POST", name, id);
  } catch (error) {
    toast(`Not done: ${/** @type {Error} */ (error).message}`);
  }
  await refresh();
}

/** @type {import("./held.js").Answer} */
async function answer(choice, held) {
  if (choice === "approve" && byId("held").classList.contains("settling")) return;
  if (choice === "review") selected = held.task;
  await act(choice, held.id);
  if (choice === "review") byId("log").focus();
}

/** @param {string} id */
function select(id) {
  selected = id;
  return refresh();
}

/** @param {string} text */
function toast(text) {
  Object.assign(byId("toast"), { textContent: text, hidden: false });
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").hidden = true), TOAST_MS);
}

/** @param {"Live" | "Offline" | "Locked"} status */
function showConnection(status) {
  const pill = byId("connection");
  if (pill.textContent === status) return;
  Object.assign(pill, { textContent: status, className: `pill ${status === "Live" ? "green" : "red"}` });
  byId("locked").hidden = status !== "Locked";
  byId("main").hidden = status === "Locked";
  byId("main").classList.toggle("stale", status === "Offline");
}

/** @param {{stopped: boolean, held: import("./held.js").Held[], tasks: import("./tasks.js").Task[]}} state */
function showState({ stopped, held, tasks }) {
  const rank = (/** @type {{status: string}} */ task) => Number(task.status === "ended");
  const ordered = tasks.toReversed().sort((one, other) => rank(one) - rank(other));
  selected ||= held[0]?.task ?? ordered[0]?.id ?? "";
  byId("stopped").hidden = !stopped;
  byId("stop").hidden = stopped && tasks.every((task) => task.status !== "running");
  showHeld(held, answer);
  showTasks(ordered, selected, { select, act });
}

async function refresh() {
  const turn = ++newestRefresh;
  try {
    const state = await call("GET", "state");
    if (turn !== newestRefresh) return;
    showConnection("Live");
    showState(state);
    const moments = await call("GET", "timeline", selected);
    if (turn === newestRefresh) showTimeline(selected, moments);
  } catch (error) {
    showConnection(/** @type {Error} */ (error).cause === UNAUTHORIZED ? "Locked" : "Offline");
  }
}

async function poll() {
  await refresh();
  setTimeout(poll, POLL_MS);
}

takeToken();
addEventListener("hashchange", takeToken);
addFilters(refresh);
byId("stop").addEventListener("click", () => act("stop-all"));
byId("resume-all").addEventListener("click", () => act("resume-all"));
poll();
