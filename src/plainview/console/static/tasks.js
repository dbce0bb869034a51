// Each task's state, and what its owner can do about it.

import { button, byId, el, plural, show } from "./dom.js";
import { mustSettle } from "./settling.js";

/**
 * @typedef {{origins: string[], expires: number, spent: number, budget: number}} Elevation
 * @typedef {{id: string, status: "running" | "paused" | "ended", pause_reason: string, mode: string | null,
 *   spent: number, budget: number | null, tainted_by: string[], private: string | null,
 *   elevations: Elevation[], additions: string[], observing: boolean}} Task
 * @typedef {{select: (id: string) => unknown, act: (action: string, id: string) => unknown}} Controls
 */

const TINTS = { running: "green", paused: "amber", ended: "" };

/** @param {Task[]} tasks @param {string} selected @param {Controls} controls */
export function showTasks(tasks, selected, controls) {
  const keyOf = (/** @type {Task} */ task) => JSON.stringify([task, task.id === selected]);
  show(byId("tasks"), tasks, keyOf, (task) => card(task, task.id === selected, controls));
}

/** @param {Task} task @param {boolean} isSelected @param {Controls} controls */
function card(task, isSelected, { select, act }) {
  const name = button(task.id, "name", () => select(task.id));
  name.ariaPressed = String(isSelected);
  const tainted = task.tainted_by.length > 0;
  return el(
    `article.card.task.${isSelected ? "selected" : ""}`,
    el(
      "div.line",
      name,
      el(`span.pill.${TINTS[task.status]}`, task.status),
      tainted && el("span.pill.red", "tainted"),
      task.observing && el("span.pill.amber", "observing"),
      task.private && el("span.pill.blue", "private"),
      el(
        "span.controls",
        tainted && mustSettle(button("Clear taint", "small", () => act("clear", task.id))),
        task.additions.length && button("Revoke", "small", () => act("disallow", task.id)),
        task.status === "running" && button("Pause", "small", () => act("pause", task.id)),
        task.status === "paused" && mustSettle(button("Resume", "small", () => act("resume", task.id))),
      ),
    ),
    budget(task),
    task.pause_reason && el("p.faint", `Why: ${task.pause_reason}`),
    tainted && el("p.faint", `Read an injection at ${task.tainted_by.join(", ")}`),
    ...task.elevations.map(elevationLine),
    ...task.additions.map((line) => el("p.faint", "Allowed: ", el("code", line))),
  );
}

/** @param {Task} task */
function budget({ mode, spent, budget, elevations, additions, observing }) {
  const mayAct = mode !== "read-only" || spent || elevations.length || additions.length || observing;
  if (!mayAct) return el("p.faint", "Read-only");
  if (budget === null) return el("p.faint", plural(spent, "action"));
  const meter = Object.assign(el("progress"), { max: budget || 1, value: spent, ariaLabel: "Actions spent" });
  return el("div.line", meter, el("span.faint", `${spent} of ${plural(budget, "action")}`));
}

/** @param {Elevation} elevation */
function elevationLine({ origins, expires, spent, budget }) {
  const until = new Date(expires * 1000).toLocaleString();
  return el("p.faint", `Elevated on ${origins.join(", ")} until ${until}: ${spent} of ${plural(budget, "action")}`);
}
