// The requests that wait for an answer.

import { address, button, byId, el, show } from "./dom.js";

/**
 * @typedef {{url: string, risk: number}} Alert
 * @typedef {{id: string, task: string, deadline: number, summary: string, method: string, url: string,
 *   fields: string[][], kinds: string[], reason: string, triggered_by_url: string | null, trust_level: string,
 *   alerts: Alert[]}} Held
 * @typedef {(choice: "approve" | "deny" | "review", held: Held) => unknown} Answer
 */

// When a card goes, the next slides under the pointer, and a second click must not approve it unread.
const SETTLE_MS = 700;
/** @type {Record<string, string>} */
const TRUST_TINTS = { high: "green", medium: "blue", low: "amber", untrusted: "red" };
let settling = 0;

/** @param {Held[]} waiting @param {Answer} answer */
export function showHeld(waiting, answer) {
  const list = byId("held");
  const shifted = show(list, waiting, keyOf, (held) => card(held, answer));
  if (shifted && waiting.length) {
    list.classList.add("settling");
    clearTimeout(settling);
    settling = setTimeout(() => list.classList.remove("settling"), SETTLE_MS);
  }
  list.querySelectorAll(".clock").forEach((clock, index) => (clock.textContent = timeLeft(waiting[index])));
  byId("nothing-held").hidden = waiting.length > 0;
  Object.assign(byId("held-count"), { hidden: !waiting.length, textContent: waiting.length });
  document.title = waiting.length ? `(${waiting.length}) plainview` : "plainview";
}

/** @param {Held} held */
function keyOf(held) {
  return held.id;
}

/** @param {Held} held */
function timeLeft(held) {
  const seconds = Math.ceil(held.deadline - Date.now() / 1000);
  if (seconds <= 0) return "Timed out; approving serves its retry";
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")} left`;
}

/** @param {Held} held @param {Answer} answer */
function card(held, answer) {
  const fields = held.fields.map(([name, value]) => el("tr", el("th", name), el("td", value)));
  return el(
    "article.card.held",
    el(
      "div.line",
      ...held.kinds.map((kind) => el("span.pill.amber", kind)),
      el("span.faint", `${held.task} · ${held.id}`),
      el("span.clock"),
    ),
    el("h3", held.summary),
    el("p.faint", held.reason),
    el(
      "div.request",
      el("p", el("span.method", held.method), address(held.url)),
      fields.length && el("div.fields", el("table", ...fields)),
    ),
    el(
      "dl",
      el("dt", "Triggered by"),
      el("dd", held.triggered_by_url ? address(held.triggered_by_url) : "No page: the agent sent it itself"),
      el("dt", "Trust"),
      el("dd", el(`span.pill.${TRUST_TINTS[held.trust_level] ?? ""}`, held.trust_level)),
      el("dt", "Alerts"),
      el("dd", ...held.alerts.map(alertLine), !held.alerts.length && "None in this task"),
    ),
    el(
      "div.line.answers",
      button("Approve", "primary", () => answer("approve", held)),
      button("Deny", "", () => answer("deny", held)),
      button("Pause and review", "quiet", () => answer("review", held)),
    ),
  );
}

/** @param {Alert} alert */
function alertLine(alert) {
  return el("p", el("span.pill.red", `risk ${alert.risk}/10`), " ", address(alert.url));
}
