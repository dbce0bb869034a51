// Keeps the guard's writes from the page's MutationObservers. An editor would take them for typing.

import { Proxy, Set, WeakMap, WeakRef, apply, construct, queueMicrotask, takeRecords } from "./natives.js";
import { after, patch } from "./patch.js";

/** @import {Realm} from "./patch.js" */
/** @typedef {{deliver: MutationCallback, held: MutationRecord[], self: WeakRef<MutationObserver>}} Mailbox */

/** @type {WeakMap<MutationObserver, Mailbox>} */
const mailboxes = new WeakMap();
/** @type {Set<WeakRef<MutationObserver>>} */
const observing = new Set();
let writing = false;

/**
 * Makes an observer that hears of every change except those made in `quietly`.
 * @param {typeof MutationObserver} Observer
 * @param {MutationCallback} callback
 * @param {Function} [subclass]
 * @returns {MutationObserver}
 */
export function makeObserver(Observer, callback, subclass = Observer) {
  /** @type {MutationCallback} */
  const deliver = (records) => {
    const all = withHeld(observer, records);
    if (all.length) apply(callback, observer, [all, observer]);
  };
  const observer = construct(Observer, [deliver], subclass);
  /** @type {Mailbox} */
  const mailbox = { deliver, held: [], self: new WeakRef(observer) };
  mailboxes.set(observer, mailbox);
  observing.add(mailbox.self);
  return observer;
}

/**
 * Empties an observer's mailbox. It calls no method of an array, since the page may have replaced them.
 * @type {(observer: MutationObserver, records: MutationRecord[]) => MutationRecord[]}
 */
function withHeld(observer, records) {
  const mailbox = mailboxes.get(observer);
  if (!mailbox?.held.length) return records;
  const { held } = mailbox;
  mailbox.held = [];
  for (let i = 0; i < records.length; i++) held[held.length] = records[i];
  return held;
}

/** @param {MutationObserver} observer */
function holdRecords(observer) {
  const records = takeRecords(observer);
  const mailbox = mailboxes.get(observer);
  if (!mailbox || !records.length) return;
  mailbox.held = withHeld(observer, records);
  queueMicrotask(() => mailbox.deliver(takeRecords(observer), observer));
}

/** @param {(observer: MutationObserver) => void} action */
function eachObserver(action) {
  for (const reference of observing) {
    const observer = reference.deref();
    if (observer) action(observer);
    else observing.delete(reference);
  }
}

/** @param {() => void} write */
export function quietly(write) {
  if (writing) return write();
  eachObserver(holdRecords);
  writing = true;
  try {
    write();
  } finally {
    writing = false;
    eachObserver(takeRecords);
  }
}

/** @type {(observer: MutationObserver) => MutationRecord[]} */
export const allRecords = (observer) => withHeld(observer, takeRecords(observer));

/** @param {Realm} realm */
export function shieldObservers(realm) {
  const { prototype } = realm.MutationObserver;
  const Shielded = new Proxy(realm.MutationObserver, {
    construct: (Observer, args, subclass) =>
      typeof args[0] === "function" ? makeObserver(Observer, args[0], subclass) : construct(Observer, args, subclass),
  });
  realm.MutationObserver = /** @type {any} */ (realm).WebKitMutationObserver = prototype.constructor = Shielded;
  patch(prototype, "takeRecords", "value", (_, observer) => allRecords(observer));
  patch(
    prototype,
    "disconnect",
    "value",
    after((observer) => withHeld(observer, [])),
  );
}
