// Keeps the page up with the proxy, and sends what the owner decides.

import { byId, onClick } from "./dom.js";
import { showHeld, showReviewed } from "./held.js";
import { mustSettle, settle } from "./settling.js";
import { showTasks } from "./tasks.js";
import { addFilters, showTimeline } from "./timeline.js";

const POLL_MS = 1000;
const TOAST_MS = 5000;
const UNAUTHORIZED = 401;
let selected = "";
let awaitedReview = "";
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
    const { message, cause } = /** @type {Error} */ (error);
    toast(cause ? `Not done: ${message}` : "The proxy did not answer, so this may or may not have been done.");
  }
  await refresh();
}

/** @type {import("./held.js").Answer} */
async function answer(choice, held) {
  if (choice === "review") [selected, awaitedReview] = [held.task, held.id];
  await act(choice, held.id);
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

/** @param {"Live" | "Offline" | "Locked" | "Failing"} status */
function showConnection(status, failure = "") {
  const isLive = status === "Live";
  setText("connection", status).className = `pill ${isLive ? "green" : "red"}`;
  setText("failure", failure);
  byId("locked").hidden = status !== "Locked";
  byId("offline").hidden = status !== "Offline";
  byId("failing").hidden = status !== "Failing";
  Object.assign(byId("main"), { hidden: status === "Locked", inert: !isLive });
  if (isLive) return;
  // None of this is known any longer.
  for (const id of ["stop", "stopped", "observing", "nothing-held", "held-count"]) byId(id).hidden = true;
  byId("held").replaceChildren();
  document.title = `plainview (${status.toLowerCase()})`;
}

/** A screen reader announces each write, so only a change is written. @param {string} id @param {string} text */
function setText(id, text) {
  const element = byId(id);
  if (element.textContent !== text) element.textContent = text;
  return element;
}

/**
 * @typedef {import("./held.js").Held} Held
 * @typedef {import("./tasks.js").Task} Task
 * @param {{now: number, stopped: boolean, held: Held[], reviewed: Held[], tasks: Task[]}} state
 */
function showState({ now, stopped, held, reviewed, tasks }) {
  const rank = (/** @type {Task} */ task) => Number(task.status === "ended");
  const ordered = tasks.toReversed().sort((one, other) => rank(one) - rank(other));
  selected ||= held[0]?.task ?? ordered[0]?.id ?? "";
  const names = (/** @type {Task[]} */ some) => some.map((task) => task.id).join(", ");
  const running = names(tasks.filter((task) => task.status === "running"));
  const observed = names(tasks.filter((task) => task.observing));
  byId("stopped").hidden = !stopped;
  setText("stopped-title", running ? `Running again: ${running}.` : "Everything is stopped.");
  setText("stopped-scope", running ? "Other tasks stay stopped," : "Every task is refused,");
  byId("stop").hidden = stopped && !running;
  byId("observing").hidden = !observed;
  setText("observed-tasks", observed);
  showHeld(held, now, answer);
  showReviewed(reviewed);
  if (reviewed.some((one) => one.id === awaitedReview)) {
    awaitedReview = "";
    byId("review").focus();
  }
  showTasks(ordered, selected, { select, act });
}

async function refresh() {
  const turn = ++newestRefresh;
  try {
    const state = await call("GET", "state");
    if (turn !== newestRefresh) return;
    showConnection("Live");
    showState(state);
    settle();
    const moments = await call("GET", "timeline", selected);
    if (turn === newestRefresh) showTimeline(selected, moments, act, (id) => call("GET", "why", id));
  } catch (error) {
    const { message, cause } = /** @type {Error} */ (error);
    if (turn === newestRefresh)
      showConnection(cause === UNAUTHORIZED ? "Locked" : cause ? "Failing" : "Offline", message);
  } finally {
    settle();
  }
}

async function poll() {
  await refresh();
  setTimeout(poll, POLL_MS);
}

takeToken();
addEventListener("hashchange", takeToken);
addFilters(refresh);
onClick(byId("stop"), () => act("stop-all"));
onClick(mustSettle(byId("resume-all")), () => act("resume-all"));
poll();
