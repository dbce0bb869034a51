// Sets the guard up in a window: its own, and those of frames that the proxy never sees (about:blank, srcdoc, blob).

import { followBlobs } from "../documents/blobs.js";
import { followSources } from "../documents/inline.js";
import { openField } from "../withhold/editing.js";
import {
  MutationObserver,
  WeakMap,
  WeakSet,
  bodyOf,
  defineProperty,
  documentOf,
  getAttribute,
} from "../page/natives.js";
import { getPrototypeOf, observe, readyStateOf, urlOf, viewOf } from "../page/natives.js";
import { serveOriginals } from "../page/originals.js";
import { after, before, patch } from "../page/patch.js";
import { followPictures } from "../paint/pictures.js";
import { shieldObservers } from "../page/quiet.js";
import { reportRefusals } from "../report/refusals.js";
import { followShadowRoots } from "../geometry/tree.js";
import { keepDocument } from "../documents/types.js";
import { followTyping } from "../report/typing.js";
import { settings } from "../settings.js";
import { Watch } from "./watch.js";

/** @import {FrameMessage} from "./frames.js" */
/** @import {Realm} from "../page/patch.js" */

// Under this name a window holds the function by which other guards reach the one that is in charge of it.
export const GUARD = Symbol.for("plainview");

/** @type {WeakMap<Node, Watch>} */
const watches = new WeakMap();
/** @type {WeakSet<Document>} */
const blanks = new WeakSet();

/** @type {(node: Node) => Watch | undefined} */
const watchOf = (node) => watches.get(documentOf(node) ?? node);

/** @param {Realm} realm */
function watchDocument(realm) {
  let watch = watches.get(realm.document);
  if (!watch) {
    watches.set(
      realm.document,
      (watch = new Watch(realm, /^https?:/.test(urlOf(realm.document)) ? undefined : watches.get(document)?.notices)),
    );
    watch.triggers.start();
  }
  return watch;
}

/** @param {Realm} realm */
function followStyles(realm) {
  const restyled = after(() => watches.get(realm.document)?.restyled());
  patch(realm.CSSStyleSheet.prototype, "insertRule deleteRule addRule removeRule", "value", restyled);
  patch(realm.CSSGroupingRule.prototype, "insertRule deleteRule", "value", restyled);
  patch(realm.CSSStyleRule.prototype, "style styleMap", "get", restyled);
  patch(realm.CSSStyleRule.prototype, "selectorText", "set", restyled);
  patch(realm.MediaList.prototype, "mediaText", "set", restyled);
  for (const { prototype } of [realm.StyleSheet, realm.HTMLStyleElement]) patch(prototype, "disabled", "set", restyled);
  const replaced = after((sheet) => {
    const watch = watches.get(realm.document);
    watch?.generated.sheets.delete(sheet);
    watch?.restyled();
  });
  patch(realm.CSSStyleSheet.prototype, "replace replaceSync", "value", replaced);
  for (const { prototype } of [realm.Document, realm.ShadowRoot]) {
    patch(prototype, "adoptedStyleSheets", "get", restyled);
    patch(prototype, "adoptedStyleSheets", "set", restyled);
  }

  const moved = after((element) => watchOf(element)?.triggers.onMovement());
  patch(realm.HTMLInputElement.prototype, "checked", "set", moved);
  patch(realm.HTMLElement.prototype, "showPopover hidePopover togglePopover", "value", moved);
  const animated = after((element, animation) => {
    const triggers = watchOf(element)?.triggers;
    triggers?.followAnimations();
    triggers?.onMovement();
    animation?.addEventListener("finish", () => triggers?.onMovement());
  });
  patch(realm.Element.prototype, "animate", "value", animated);
}

/** @param {Realm} realm */
function followMeasuring(realm) {
  const measuring = before((element) => watchOf(element)?.beforeMeasuring(element));
  patch(realm.Element.prototype, "scrollHeight scrollWidth clientHeight clientWidth", "get", measuring);
  patch(realm.Element.prototype, "getBoundingClientRect getClientRects", "value", measuring);
  patch(realm.HTMLElement.prototype, "offsetHeight offsetWidth", "get", measuring);
}

/** @param {Realm} realm */
function followFrames(realm) {
  const reached = after((frame, inner) => {
    const awaitsPage = /^(?!about:|javascript:)\s*\S/i.test(getAttribute(frame, "src") ?? "");
    // Either getter may have run, and a window from another origin lets no property be read.
    guardOther(readableDocument(inner && getPrototypeOf(inner) && (inner.defaultView ?? inner)), !awaitsPage);
  });
  for (const { prototype } of [realm.HTMLIFrameElement, realm.HTMLFrameElement]) {
    patch(prototype, "contentWindow contentDocument", "get", reached);
  }
  const opened = after((_, popup) => guardOther(readableDocument(popup)));
  patch(realm, "open", "value", opened);
  const reopened = after((written) => watchOf(written)?.safely(() => watchOf(written)?.triggers.listen()));
  patch(realm.Document.prototype, "open close", "value", reopened);
}

/** @param {Realm} realm */
function followFields(realm) {
  const filled = after((field) => {
    watchOf(field)?.noteChange(field);
    watchOf(field)?.scanner.noteField(field);
  });
  // A script selects the value of an unseen field in order to copy it.
  const selecting = before((field) => {
    openField(field);
    watchOf(field)?.noteChange(field);
  });
  for (const { prototype } of [realm.HTMLTextAreaElement, realm.HTMLInputElement]) {
    patch(prototype, "value", "set", filled);
    patch(prototype, "select setSelectionRange setRangeText", "value", selecting);
  }
}

/** @param {Window | null | undefined} view */
export function readableDocument(view) {
  // The prototype of a window from another origin reads as null.
  return view && getPrototypeOf(view) ? view.document : null;
}

/**
 * Takes charge of a document that has no guard of its own: one that did not come through the proxy, or in which no
 * script may run.
 * @param {Document | null} inner
 * @param {boolean} [isWanted] whether the page has asked for a blank one, and so may be about to write into it
 */
export function guardOther(inner, isWanted) {
  if (!inner || watches.has(inner)) return;
  const view = /** @type {Realm} */ (viewOf(inner));
  const take = () => readableDocument(view) === inner && watches.get(document)?.safely(() => guardWindow(view));
  if (urlOf(inner) !== "about:blank" || bodyOf(inner)?.firstChild || isWanted || settings.asksToHear) {
    if (/^(?:about|blob):/.test(urlOf(inner)) || readyStateOf(inner) === "complete") take();
  } else if (!blanks.has(inner)) {
    // Most blank documents stay blank, and setting a window up takes a few milliseconds.
    blanks.add(inner);
    const observer = new MutationObserver(() => {
      observer.disconnect();
      take();
    });
    observe(observer, inner, { childList: true, subtree: true });
  }
}

/**
 * A window may have a guard already: it outlives a frame's first, blank document, and a page that fetches
 * another may run that one's scripts.
 * @param {Realm} realm
 */
export function guardWindow(realm) {
  const inCharge = /** @type {any} */ (realm)[GUARD];
  if (inCharge) return inCharge();
  /** @type {(from?: Window, message?: FrameMessage) => void} */
  const reach = (from, message) => {
    const { frames } = watchDocument(realm);
    if (from && message) frames.receive(from, message);
  };
  defineProperty(realm, GUARD, { value: reach });
  const recheck = (/** @type {Node} */ node) => watchOf(node)?.recheck(node);
  const changed = (/** @type {Node} */ node) => watchOf(node)?.noteChange(node);
  shieldObservers(realm);
  serveOriginals(realm, recheck);
  followShadowRoots(realm, changed);
  followStyles(realm);
  followMeasuring(realm);
  followSources(realm, (work) => watches.get(realm.document)?.safely(work));
  followFrames(realm);
  followFields(realm);
  followTyping(realm);
  followPictures(realm, (element) => watchOf(element)?.onPicture(element));
  const tell = (/** @type {string} */ notice) => watches.get(realm.document)?.notices.refuse(notice);
  reportRefusals(realm, tell);
  followBlobs(realm, tell);
  keepDocument(realm, realm === window || realm.parent === realm);
  watchDocument(realm);
}
