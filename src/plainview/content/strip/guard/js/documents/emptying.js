// A frame that its parent can't reach, and in which no guard runs, can't be told that it is hidden. It is emptied
// instead, and loaded again when it shows.

import { allows, isAwaited, point, sourceAttribute } from "./inline.js";
import { WeakMap, getAttribute, setTimeout } from "../page/natives.js";
import { quietly } from "../page/quiet.js";

// How long a guard has to speak once its frame has loaded. One that has spoken before may only be busy.
const [SILENCE_MS, BUSY_MS] = [500, 5000];

/** What a parent knows of the document in one frame. */
class Tenant {
  // How often a guard has spoken from it.
  messages = 0;
  isUnguarded = false;
  /** @type {"leaving" | "empty" | undefined} */
  emptied;
  /** @type {string | null} what the frame was to show when it was emptied */
  source = null;
  loads = 0;
}

/** @type {WeakMap<Element, Tenant>} */
const tenants = new WeakMap();

/** @param {Element} frame */
function tenantOf(frame) {
  let tenant = tenants.get(frame);
  if (!tenant) tenants.set(frame, (tenant = new Tenant()));
  if (tenant.source !== getAttribute(frame, sourceAttribute(frame))) tenant.emptied = undefined;
  return tenant;
}

/** @param {Element} frame */
export function noteGuardIn(frame) {
  const tenant = tenantOf(frame);
  tenant.messages++;
  tenant.isUnguarded = false;
  tenant.emptied = undefined;
}

/**
 * Returns whether what has loaded is the guard's blank, of which the page must not hear.
 * @param {Element} frame
 * @param {() => void} onUnguarded called if no guard speaks from the new document
 */
export function noteTenant(frame, onUnguarded) {
  const tenant = tenantOf(frame);
  const load = ++tenant.loads;
  tenant.emptied = tenant.emptied === "leaving" ? "empty" : undefined;
  if (tenant.emptied) return true;
  const messages = tenant.messages;
  tenant.isUnguarded = !allows(frame, "allow-scripts");
  if (tenant.isUnguarded) return false;
  setTimeout(
    () => {
      if (tenant.messages > messages || tenant.loads !== load) return;
      tenant.isUnguarded = true;
      onUnguarded();
    },
    messages ? BUSY_MS : SILENCE_MS,
  );
  return false;
}

/**
 * Does so again each time until the blank has loaded, since a page can cancel it.
 * @type {(frame: Element, view: () => Window | null) => void}
 */
export function emptyIfUnguarded(frame, view) {
  const tenant = tenantOf(frame);
  if (!tenant.isUnguarded || tenant.emptied === "empty" || isAwaited(frame)) return;
  tenant.source = getAttribute(frame, sourceAttribute(frame));
  tenant.emptied = "leaving";
  view()?.location.replace("about:blank");
}

/** @param {Element} frame that shows */
export function refill(frame) {
  const tenant = tenantOf(frame);
  const { emptied, source } = tenant;
  if (!emptied) return;
  tenant.emptied = undefined;
  tenant.isUnguarded = false;
  if (source !== null) quietly(() => point(frame, sourceAttribute(frame), source));
}
