// What happened in one task, newest first.

import { address, button, byId, el, plural, show } from "./dom.js";

/**
 * @typedef {{treatment: string, reason: string, text: string, risk: number, rules?: string[]}} Finding
 * @typedef {{seq: number, time: string, event: string, kind: string, method?: string, url?: string, code?: string,
 *   reason?: string, remedy?: string, summary?: string, error?: string, risk?: number, withheld?: number,
 *   target?: string, intent?: string, findings?: Finding[]}} Moment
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
  action: ["Sent", "green"],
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

/** @param {string} task @param {Moment[]} moments */
export function showTimeline(task, moments) {
  const shown = moments.filter(FILTERS[chosen]);
  byId("log-task").textContent = task;
  show(byId("timeline"), shown, (moment) => String(moment.seq), row);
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

/** @param {Moment} moment */
function row(moment) {
  const [title, tint] = KINDS[moment.kind] ?? [moment.event.replaceAll("-", " "), ""];
  const explanation = moment.summary ?? moment.reason ?? moment.error;
  return el(
    `li.${tint}`,
    el("time", new Date(moment.time).toLocaleTimeString([], { hourCycle: "h23" })),
    el(
      "div.moment",
      el(
        "p",
        el("strong", moment.event === "tainted" ? "Task tainted" : title),
        moment.method !== "GET" && moment.method && el("span.method", moment.method),
        moment.url && address(moment.url),
      ),
      moment.target && el("p.faint", `Element: “${moment.target}”`),
      moment.intent && el("p.faint", `The agent says: “${moment.intent}”`),
      explanation && el("p.faint", explanation),
      moment.remedy && el("details", el("summary", "How to allow it"), el("p.remedy", moment.remedy)),
      ...findings(moment),
    ),
  );
}

/** Flagged text is shown at once; text that was only hidden, on request. @param {Moment} moment */
function findings({ findings = [], withheld = 0 }) {
  const flagged = findings.filter((finding) => finding.risk >= 3);
  const others = findings.filter((finding) => finding.risk < 3);
  const count = withheld - flagged.filter((finding) => finding.treatment === "withheld").length;
  const label = count > 0 ? `${plural(count, "passage")} withheld` : plural(others.length, "other finding");
  return [...flagged.map(quote), others.length && el("details", el("summary", label), ...others.map(quote))];
}

/** @param {Finding} finding */
function quote({ treatment, reason, text, risk, rules = [] }) {
  const notes = new Set([treatment, reason, risk && `risk ${risk}/10`, rules.join(", ")].filter(Boolean));
  return el("blockquote", el("p", text), el("footer", [...notes].join(" · ")));
}
