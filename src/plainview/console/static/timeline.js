// What happened in one task, newest first.

import { address, button, byId, el, plural, show } from "./dom.js";
import { mustSettle } from "./settling.js";

/**
 * @typedef {{treatment: string, reason: string, text: string, risk: number, rules?: string[]}} Finding
 * @typedef {{seq: number, time: string, event: string, kind: string, method?: string, url?: string, code?: string,
 *   reason?: string, remedy?: string, summary?: string, error?: string, risk?: number, withheld?: number,
 *   target?: string, intent?: string, findings?: Finding[], status?: number, by?: string, lasts?: string,
 *   lines?: string[], would?: string, message?: boolean, offers?: string[], why?: string}} Moment
 * @typedef {(action: string, id: string) => unknown} Act
 * @typedef {(id: string) => Promise<string[]>} Explain
 */

/** A title and a tint. @type {Record<string, string[]>} */
const KINDS = {
  refused: ["Refused", "red"],
  alert: ["Injection", "red"],
  flagged: ["Flagged", "amber"],
  withheld: ["Withheld", "blue"],
  held: ["Held", "amber"],
  approved: ["Approved", "green"],
  denied: ["Denied", "red"],
  allowed: ["Allowed", "green"],
  failed: ["No answer", "amber"],
  step: ["Step", ""],
  read: ["Read", ""],
  routine: ["Request", ""],
};
/** @type {Record<string, (moment: Moment) => unknown>} */
const FILTERS = {
  Activity: (moment) => moment.kind !== "routine",
  Withheld: (moment) => moment.withheld,
  Flagged: (moment) => moment.kind === "flagged" || moment.kind === "alert",
  Refused: (moment) => moment.kind === "refused",
  All: () => true,
};
let chosen = "Activity";

/** @param {string} task @param {Moment[]} moments @param {Act} act @param {Explain} explain */
export function showTimeline(task, moments, act, explain) {
  const shown = moments.filter(FILTERS[chosen]);
  byId("log-task").textContent = task;
  const keyOf = (/** @type {Moment} */ { seq, status, error, code }) => JSON.stringify([seq, status, error, code]);
  show(byId("timeline"), shown, keyOf, (moment) => row(moment, act, explain));
  byId("timeline").hidden = !shown.length;
  byId("no-moments").hidden = shown.length > 0;
  for (const filter of byId("filters").children) filter.ariaPressed = String(filter.textContent === chosen);
}

/** @param {() => unknown} refresh */
export function addFilters(refresh) {
  for (const name of Object.keys(FILTERS)) {
    const choose = () => {
      chosen = name;
      refresh();
    };
    byId("filters").append(button(name, "", choose));
  }
}

/** An action is logged before it leaves, so only its outcome can say that it was sent. @param {Moment} moment */
function titleOf({ kind, event, status, error, code, message, would }) {
  if (event === "tainted") return ["Task tainted", "red"];
  if (kind === "observed") return [`Let through; would be ${would === "hold" ? "held" : "refused"}`, "amber"];
  if (kind !== "action") return KINDS[kind] ?? [event.replaceAll("-", " "), ""];
  if (error) return KINDS.failed;
  if (code) return ["Stopped on its way", "red"];
  return status || message ? ["Sent", "green"] : ["Action, no answer yet", ""];
}

/** @param {Moment} moment @param {Act} act @param {Explain} explain */
function row(moment, act, explain) {
  const [title, tint] = titleOf(moment);
  const explanation = moment.error ?? moment.summary ?? moment.reason;
  const time = new Date(moment.time);
  const lasts = { once: "Once", task: "For the task", always: "Always" }[moment.lasts ?? ""];
  return el(
    `li.${tint}`,
    el(
      "time",
      el("span", time.toLocaleTimeString([], { hourCycle: "h23" })),
      el("span.date", time.toLocaleDateString([], { dateStyle: "medium" })),
    ),
    el(
      "div.moment",
      el(
        "p",
        el("strong", title),
        moment.status && el(`span.pill.status.${moment.status >= 400 ? "red" : ""}`, String(moment.status)),
        moment.code && el("span.pill.status.red", moment.code),
        moment.method !== "GET" && moment.method && el("span.method", moment.method),
        moment.url && address(moment.url),
      ),
      moment.target && el("p.faint", `Element: “${moment.target}”`),
      moment.intent && el("p.faint", `The agent says: “${moment.intent}”`),
      explanation && el("p.faint", explanation),
      moment.by && el("p.faint", lasts ? `${lasts}, by ${moment.by}` : `By ${moment.by}`),
      moment.lines && el("p.remedy", moment.lines.join("\n")),
      remedy(moment, act),
      moment.why && why(moment.why, explain),
      ...findings(moment),
    ),
  );
}

/** What `plainview why` prints, fetched afresh each time it is opened. @param {string} id @param {Explain} explain */
function why(id, explain) {
  const [summary, loading] = [el("summary", "Why"), el("p.faint", "Reading the log…")];
  const details = el("details", summary, loading);
  details.addEventListener("toggle", async () => {
    if (!details.hasAttribute("open")) return;
    const lines = await explain(id).catch((/** @type {Error} */ error) => [error.message]);
    details.lastElementChild?.replaceWith(el("p.remedy.why", lines.join("\n")));
  });
  return details;
}

/** Each offer shows the very policy line that it adds. @param {Moment} moment @param {Act} act */
function remedy({ seq, remedy, offers = [] }, act) {
  if (!offers.length) return remedy && el("details", el("summary", "What can be done"), el("p.remedy", remedy));
  const offer = (/** @type {string} */ line, /** @type {number} */ index) =>
    el(
      "div.offer",
      el("p.remedy", line),
      el(
        "div.line",
        mustSettle(button("Allow for the task", "small", () => act("allow-task", `${seq}.${index}`))),
        mustSettle(button("Allow always", "small", () => act("allow-always", `${seq}.${index}`))),
        line.startsWith("actions.reads") && el("span.faint", "Only if this path changes nothing."),
      ),
    );
  return el("details", el("summary", "Allow"), ...offers.map(offer));
}

/** Flagged text is shown at once; text that was only hidden, on request. @param {Moment} moment */
function findings({ findings = [], withheld = 0 }) {
  const flagged = findings.filter((finding) => finding.risk >= 3);
  const others = findings.filter((finding) => finding.risk < 3);
  const count = withheld - flagged.filter((finding) => finding.treatment === "withheld").length;
  const label = count > 0 ? `${plural(count, "passage")} withheld` : plural(others.length, "other finding");
  const unquoted = withheld - findings.filter((finding) => finding.treatment === "withheld").length;
  const rest = [...others.map(quote), unquoted > 0 && el("p.faint", `The log does not quote ${unquoted} more.`)];
  return [...flagged.map(quote), rest.some(Boolean) && el("details", el("summary", label), ...rest)];
}

/** @param {Finding} finding */
function quote({ treatment, reason, text, risk, rules = [] }) {
  const notes = new Set([treatment, reason, risk && `risk ${risk}/10`, rules.join(", ")].filter(Boolean));
  return el("blockquote", el("p", text), el("footer", [...notes].join(" · ")));
}
