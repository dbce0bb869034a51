// Frames that neither the proxy nor their parent's guard can reach: their markup is in an attribute or a blob, and
// their origin is their own. One that may run scripts gets a guard, and the proxy cleans the markup of any other.

import { addressOf, blobs, guardedAddress, isHtml } from "./blobs.js";
import { Blob, Uint8Array, WeakMap, WeakSet, atob, btoa, getAttribute, removeAttribute } from "../page/natives.js";
import { isConnected, setAttribute, setTimeout, tagOf, then } from "../page/natives.js";
import { rewritten } from "../page/originals.js";
import { askProxy } from "../report/proxy.js";
import { quietly } from "../page/quiet.js";
import { guardElement, ownMarkup } from "../settings.js";
import { trustedAddress, trustedMarkup } from "./types.js";

const HTML_URL = /^data:\s*text\/html\s*(;[^,]*)?,([^#]*)/i;
const UNCLEANED = "plainview could not clean this frame, so it is withheld.";
// How long a replacement has to show itself, from when it was set and from when its frame loaded something.
const ARRIVAL_WAIT_MS = 2000;
const LOADED_WAIT_MS = 100;
const MAX_PATIENCE = 32;

/** @type {WeakMap<Element, {blank: string, onLoad: () => void}>} each frame that is blank until its markup is ready */
const awaited = new WeakMap();
/** @type {WeakMap<Element, () => void>} what to do on a load, for each frame whose replacement has not shown itself */
const unconfirmed = new WeakMap();
/** @type {WeakSet<Element>} */
const parkedFrames = new WeakSet();

/** @param {string} text */
const toBase64 = (text) =>
  btoa(Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join(""));

/** @type {(bytes: string, charset?: string) => string} */
const decoded = (bytes, charset) =>
  new TextDecoder(charset).decode(Uint8Array.from(bytes, (byte) => byte.charCodeAt(0)));

/** In base64 the markup says nothing to whoever reads the parent's attributes. */
export function writeOwnMarkup() {
  if (ownMarkup) document.write(trustedMarkup(decoded(atob(ownMarkup))));
}

/** @param {string} url */
function markupIn(url) {
  const [, parameters = "", payload] = HTML_URL.exec(url) ?? [];
  const bytes = payload.replace(/%([\da-f]{2})/gi, (_, code) => String.fromCharCode(parseInt(code, 16)));
  try {
    return decoded(/base64\s*$/i.test(parameters) ? atob(bytes) : bytes, /charset=([\w-]+)/i.exec(parameters)?.[1]);
  } catch {
    return UNCLEANED;
  }
}

/** @type {(frame: Element, token: string) => boolean} */
function allows(frame, token) {
  const sandbox = tagOf(frame) === "iframe" ? getAttribute(frame, "sandbox") : null;
  return sandbox === null || sandbox.toLowerCase().split(/\s+/).includes(token);
}

/** @type {(frame: Element, name: string, source: string, markup: string) => void} */
function load(frame, name, source, markup) {
  let value = markup;
  if (name !== "srcdoc") {
    const type = "text/html;charset=utf-8";
    value = blobs.has(source) ? addressOf(new Blob([markup], { type })) : `data:${type};base64,${toBase64(markup)}`;
  }
  point(frame, name, source, value);
}

/** @type {(frame: Element, name: string, source: string, value: string) => void} */
function point(frame, name, source, value) {
  rewritten.set(value, source);
  quietly(() => setAttribute(frame, name, name === "srcdoc" ? trustedMarkup(value) : trustedAddress(value)));
}

/**
 * Chromium drops a navigation that starts while a sandboxed frame is moving to a process of its own, which leaves the
 * page's own markup there. So the replacement is set again until it shows itself.
 * @type {(frame: Element, name: string, source: string, patience?: number) => void}
 */
function insist(frame, name, source, patience = 1) {
  if (allows(frame, "allow-same-origin") || patience > MAX_PATIENCE) return;
  const value = `${getAttribute(frame, name)}`;
  const retry = () => {
    if (unconfirmed.get(frame) !== onLoad || getAttribute(frame, name) !== value || !isConnected(frame)) return;
    unconfirmed.delete(frame);
    point(frame, name, source, value);
    insist(frame, name, source, patience * 2);
  };
  const onLoad = () => void setTimeout(retry, LOADED_WAIT_MS * patience);
  unconfirmed.set(frame, onLoad);
  setTimeout(retry, ARRIVAL_WAIT_MS * patience);
}

/** @param {Element} frame whose own guard has spoken */
export const confirmFrame = (frame) => unconfirmed.delete(frame);

/** @param {Element} frame */
export function guardInlineFrame(frame) {
  const hasMarkup = tagOf(frame) === "iframe" && getAttribute(frame, "srcdoc") !== null;
  const name = hasMarkup ? "srcdoc" : tagOf(frame) === "object" ? "data" : "src";
  const source = getAttribute(frame, name) ?? "";
  if (!source || rewritten.has(source)) return;
  const url = hasMarkup ? "" : (URL.parse(source)?.href ?? "");
  const blob = blobs.get(url);
  if (!HTML_URL.test(url) && (allows(frame, "allow-same-origin") || !(hasMarkup || (blob && isHtml(blob))))) return;

  const markup = hasMarkup || blob ? source : markupIn(url);
  if (allows(frame, "allow-scripts")) {
    const doctype = /^\s*<!doctype[^>]*>/i.exec(markup)?.[0] ?? "";
    if (blob) point(frame, name, source, guardedAddress(url));
    else load(frame, name, source, doctype + guardElement(toBase64(markup)));
    return insist(frame, name, source);
  }

  // Each waiting frame has a source of its own, by which its page reads back the one that it gave.
  load(frame, name, source, `<meta name=${Math.random()}>`);
  insist(frame, name, source);
  const blank = `${getAttribute(frame, name)}`;
  // The blank loads first, since Playwright loses a frame whose navigation is replaced just before it commits.
  let hasLoaded = false;
  /** @type {string | undefined} */
  let ready;
  const finish = () => {
    if (!hasLoaded || ready === undefined) return;
    if (getAttribute(frame, name) === blank) load(frame, name, source, ready);
    rewritten.delete(blank);
  };
  const onLoad = () => {
    hasLoaded = true;
    unconfirmed.delete(frame);
    finish();
  };
  awaited.set(frame, { blank, onLoad });
  /** @param {string} text */
  const prepare = (text) =>
    askProxy("frame", { markup: text }, (answer) => {
      ready = answer?.markup ?? UNCLEANED;
      finish();
    });
  if (blob) then(blob.text(), prepare);
  else prepare(markup);
}

/**
 * A frame from another origin in which no script may run can't be told that it is hidden. It is emptied instead.
 * @type {(frame: Element, isWanted: boolean) => void}
 */
export function parkFrame(frame, isWanted) {
  if (isWanted) {
    if (parkedFrames.delete(frame) && !getAttribute(frame, "srcdoc")) quietly(() => removeAttribute(frame, "srcdoc"));
  } else if (!allows(frame, "allow-scripts") && getAttribute(frame, "srcdoc") === null) {
    parkedFrames.add(frame);
    quietly(() => setAttribute(frame, "srcdoc", trustedMarkup("")));
  }
}

/**
 * Returns whether what has loaded in a frame is a blank of the guard's, of which the page must not hear.
 * @param {Element} frame
 */
export function noteInlineLoad(frame) {
  const waiting = awaited.get(frame);
  const isBlank = ["srcdoc", "src"].some((name) => getAttribute(frame, name) === waiting?.blank);
  if (isBlank) waiting?.onLoad();
  else unconfirmed.get(frame)?.();
  return isBlank || parkedFrames.has(frame);
}
