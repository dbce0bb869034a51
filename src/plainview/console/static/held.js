// The requests that wait for an answer, and those that a pause withdrew.

import { address, button, byId, el, show } from "./dom.js";
import { mustSettle } from "./settling.js";

/**
 * @typedef {{url: string, risk: number}} Alert
 * @typedef {{id: string, task: string, deadline: number, summary: string, method: string, url: string,
 *   fields: string[][], kinds: string[], reason: string, triggered_by_url: string | null, trust_level: string,
 *   alerts: Alert[], lasting: string, policy_lines: string[],
 *   sources?: {field: string, url: string, certain?: boolean}[]}} Held
 * @typedef {(choice: string, held: Held) => Promise<void>} Answer
 */

/** @type {Record<string, string>} */
const TRUST_TINTS = { high: "green", medium: "blue", low: "amber", untrusted: "red" };

/** @param {Held[]} waiting @param {number} now The proxy's clock. @param {Answer} answer */
export function showHeld(waiting, now, answer) {
  const list = byId("held");
  // A card whose alerts have changed is a new one, which must be read again.
  const keyOf = (/** @type {Held} */ held) => JSON.stringify([held.id, held.alerts]);
  show(list, waiting, keyOf, (held) => card(held, "held", el("span.clock"), answers(held, answer)));
  list.querySelectorAll(".clock").forEach((clock, index) => (clock.textContent = timeLeft(waiting[index], now)));
  byId("nothing-held").hidden = waiting.length > 0;
  Object.assign(byId("held-count"), { hidden: !waiting.length, textContent: waiting.length });
  document.title = waiting.length ? `(${waiting.length}) plainview` : "plainview";
}

/** @param {Held[]} withdrawn */
export function showReviewed(withdrawn) {
  const render = (/** @type {Held} */ held) => card(held, "reviewed", el("span.clock", "Not sent"), []);
  show(byId("reviewed"), withdrawn, (held) => held.id, render);
  byId("review").hidden = !withdrawn.length;
}

/** @param {Held} held @param {number} now */
function timeLeft(held, now) {
  const seconds = Math.ceil(held.deadline - now);
  if (seconds <= 0) return "No longer waiting; approving serves its retry";
  return `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")} left`;
}

/** @param {Held} held @param {Answer} answer */
function answers(held, answer) {
  /** @param {string} label @param {string} style @param {string} choice */
  const offer = (label, style, choice) => mustSettle(button(label, style, () => answer(choice, held)));
  const lasts = held.policy_lines.length > 0;
  return [
    el("p.faint.lasting", held.lasting),
    el(
      "div.line.answers",
      offer("Approve", "primary", "approve"),
      lasts && held.method !== "request_access" && offer("For the task", "", "approve-task"),
      lasts && offer("Always", "", "approve-always"),
      offer("Deny", "", "deny"),
      offer("Pause and review", "quiet", "review"),
    ),
  ];
}

/** @param {Held} held @param {string} style @param {Element} clock @param {Element[]} footer */
function card(held, style, clock, footer) {
  const fields = held.fields.map(([name, value]) => el("tr", el("th", name), el("td", value)));
  const sources = (held.sources ?? []).map(({ field, url, certain }) =>
    el("p", el("code", field), certain === false ? " may have come from " : " came from ", address(url)),
  );
  return el(
    `article.card.question.${style}`,
    el(
      "div.line",
      ...held.kinds.map((kind) => el("span.pill.amber", kind)),
      el("span.faint", `${held.task} · ${held.id}`),
      clock,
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
      sources.length && el("dt", "Traced"),
      sources.length && el("dd", ...sources),
      el("dt", "Triggered by"),
      el("dd", held.triggered_by_url ? address(held.triggered_by_url) : "No page: the agent sent it itself"),
      el("dt", "Trust"),
      el("dd", el(`span.pill.${TRUST_TINTS[held.trust_level] ?? ""}`, held.trust_level)),
      el("dt", "Alerts"),
      el("dd", ...held.alerts.map(alertLine), !held.alerts.length && "None in this task"),
    ),
    ...footer,
  );
}

/** @param {Alert} alert */
function alertLine(alert) {
  return el("p", el("span.pill.red", `risk ${alert.risk}/10`), " ", address(alert.url));
}
