// Frames that neither the proxy nor their parent's guard can reach: their markup is in an attribute or a blob, and
// their origin is their own. One that may run scripts gets a guard, and the proxy cleans the markup of any other.

import { addressOf, blobs, guardedAddress, isHtml } from "./blobs.js";
import { Blob, Uint8Array, WeakMap, atob, btoa, getAttribute } from "../page/natives.js";
import { apply, createElement, insertBefore, isConnected, nextOf, parentOf, removeElement } from "../page/natives.js";
import { setAttribute, tagOf, then } from "../page/natives.js";
import { before, patch } from "../page/patch.js";
import { rewritten } from "../page/originals.js";
import { askProxy } from "../report/proxy.js";
import { quietly } from "../page/quiet.js";
import { guardElement, ownMarkup, settings } from "../settings.js";
import { trustedAddress, trustedMarkup } from "./types.js";

/** @import {Realm, Wrapper} from "../page/patch.js" */

const HTML_URL = /^data:\s*text\/html\s*(;[^,]*)?,([^#]*)/i;
const UNCLEANED = "plainview could not clean this frame, so it is withheld.";
// The frames of a sandboxed page are sandboxed too. Those of a data: frame share its origin.
const isSandboxed = origin === "null" && location.protocol !== "data:";

/** @type {WeakMap<Element, {blank: string, onLoad: () => void}>} each frame that is blank until its markup is ready */
const awaited = new WeakMap();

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
export function allows(frame, token) {
  const sandbox = tagOf(frame) === "iframe" ? getAttribute(frame, "sandbox") : null;
  return sandbox === null || sandbox.toLowerCase().split(/\s+/).includes(token);
}

/** @type {(frame: Element, name: string, value: string) => void} */
export const point = (frame, name, value) =>
  setAttribute(frame, name, name === "srcdoc" ? trustedMarkup(value) : trustedAddress(value));

/**
 * A source of the same kind as the page's, which holds other markup. The page reads back its own.
 * @type {(name: string, source: string, markup: string) => string}
 */
function sourceWith(name, source, markup) {
  let value = markup;
  if (name !== "srcdoc") {
    const type = "text/html;charset=utf-8";
    value = blobs.has(source) ? addressOf(new Blob([markup], { type })) : `data:${type};base64,${toBase64(markup)}`;
  }
  rewritten.set(value, source);
  return value;
}

/**
 * Returns a blank source, which the frame has until the proxy has cleaned its markup.
 * @type {(frame: Element, name: string, source: string, markup: string | Blob) => string}
 */
function awaitCleaning(frame, name, source, markup) {
  // Each waiting frame has a source of its own, by which its page reads back the one that it gave.
  const blank = sourceWith(name, source, `<meta name=${Math.random()}>`);
  // The blank loads first, since Playwright loses a frame whose navigation is replaced just before it commits.
  let hasLoaded = false;
  /** @type {string | undefined} */
  let ready;
  const finish = () => {
    if (!hasLoaded || ready === undefined) return;
    if (getAttribute(frame, name) === blank) quietly(() => point(frame, name, sourceWith(name, source, `${ready}`)));
    rewritten.delete(blank);
  };
  const onLoad = () => {
    hasLoaded = true;
    finish();
  };
  awaited.set(frame, { blank, onLoad });
  /** @param {string} text */
  const prepare = (text) =>
    askProxy("frame", { markup: text }, (answer) => {
      ready = answer?.markup ?? UNCLEANED;
      finish();
    });
  if (typeof markup === "string") prepare(markup);
  else then(markup.text(), prepare);
  return blank;
}

/**
 * What a frame is to load in place of `source`, or "" if that needs nothing.
 * @type {(frame: Element, name: string, source: string) => string}
 */
function replacementFor(frame, name, source) {
  if (!settings.withhold || !source || rewritten.has(source) || !isConnected(frame)) return "";
  const url = name === "srcdoc" ? "" : (URL.parse(source)?.href ?? "");
  const blob = blobs.get(url);
  const isInline = name === "srcdoc" || (blob && isHtml(blob));
  if (!HTML_URL.test(url) && (!isInline || (allows(frame, "allow-same-origin") && !isSandboxed))) return "";
  const markup = isInline ? source : markupIn(url);
  if (!allows(frame, "allow-scripts")) return awaitCleaning(frame, name, source, blob ?? markup);
  const doctype = /^\s*<!doctype[^>]*>/i.exec(markup)?.[0] ?? "";
  if (!blob) return sourceWith(name, source, doctype + guardElement(toBase64(markup)));
  const copy = guardedAddress(url);
  rewritten.set(copy, source);
  return copy;
}

/** @param {Element} frame */
export function sourceAttribute(frame) {
  if (tagOf(frame) === "object") return "data";
  return tagOf(frame) === "iframe" && getAttribute(frame, "srcdoc") !== null ? "srcdoc" : "src";
}

/**
 * For a frame that may be loading the page's own markup already. A second navigation could be cancelled, or dropped
 * by the browser. Taking the frame out ends its document at once, and it comes back empty.
 * @param {Element} frame
 */
export function guardInlineFrame(frame) {
  const name = sourceAttribute(frame);
  const value = replacementFor(frame, name, getAttribute(frame, name) ?? "");
  if (!value) return;
  const [parent, next] = [/** @type {Node} */ (parentOf(frame)), nextOf(frame)];
  quietly(() => {
    removeElement(frame);
    point(frame, name, value);
    insertBefore(parent, frame, next);
  });
}

/**
 * Replaces a source before the frame gets it, so that the frame keeps the window that its page may hold.
 * @type {(realm: Realm, safely: <T>(work: () => T) => T | undefined) => void}
 */
export function followSources(realm, safely) {
  /** @type {Wrapper} */
  function setSource(native, frame, args) {
    if (!isConnected(frame)) return apply(native, frame, args);
    // On a frame that loads nothing, the value passes the page's own Trusted Types rules.
    const draft = createElement(realm.document, "iframe");
    apply(native, draft, args);
    const name = sourceAttribute(draft);
    const isInUse = name === "srcdoc" || sourceAttribute(frame) === name;
    const value = isInUse && safely(() => replacementFor(frame, name, getAttribute(draft, name) ?? ""));
    return value ? point(frame, name, value) : apply(native, frame, args);
  }
  const { prototype } = realm.HTMLIFrameElement;
  patch(prototype, "src srcdoc", "set", setSource);
  // Only on frames, so that no other element pays for it.
  prototype.setAttribute = function (...args) {
    const inherited = realm.Element.prototype.setAttribute;
    return args[0] === "src" || args[0] === "srcdoc" || args[0] === "srcDoc"
      ? setSource(inherited, this, args)
      : apply(inherited, this, args);
  };
  const settle = before((frame) => safely(() => guardInlineFrame(frame)));
  patch(prototype, "contentWindow", "get", settle);
}

/** @param {Element} frame that may be blank until the proxy has cleaned its markup */
export const isAwaited = (frame) => getAttribute(frame, sourceAttribute(frame)) === awaited.get(frame)?.blank;

/**
 * Returns whether what has loaded in a frame is such a blank, of which the page must not hear.
 * @param {Element} frame
 */
export function noteInlineLoad(frame) {
  const isBlank = isAwaited(frame);
  if (isBlank) awaited.get(frame)?.onLoad();
  return isBlank;
}
