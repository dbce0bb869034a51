// Sets the guard up in a window: its own, and those of frames that the proxy never sees (about:blank, srcdoc, blob).

import { MutationObserver, WeakMap, WeakSet, bodyOf, defineProperty, documentOf, getAttribute } from "./natives.js";
import { getPrototypeOf, observe, readyStateOf, tagOf, urlOf, viewOf } from "./natives.js";
import { serveOriginals } from "./originals.js";
import { after, before, patch } from "./patch.js";
import { shieldObservers } from "./quiet.js";
import { reportRefusals } from "./refusals.js";
import { followShadowRoots } from "./tree.js";
import { Watch } from "./watch.js";

/** @import {FrameMessage} from "./frames.js" */
/** @import {Realm} from "./patch.js" */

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
  const rewritten = after((written) => watchOf(written)?.triggers.listen());
  patch(realm.Document.prototype, "open close", "value", rewritten);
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
  const take = () => readableDocument(viewOf(inner)) === inner && guardWindow(/** @type {Realm} */ (viewOf(inner)));
  if (urlOf(inner) !== "about:blank" || bodyOf(inner)?.firstChild || isWanted) {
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
  followFrames(realm);
  const filled = after((field) => {
    if (tagOf(field) === "textarea") changed(field);
    watchOf(field)?.scanner.noteField(field);
  });
  for (const { prototype } of [realm.HTMLTextAreaElement, realm.HTMLInputElement])
    patch(prototype, "value", "set", filled);
  reportRefusals(realm, (notice) => watches.get(realm.document)?.notices.refuse(notice));
  watchDocument(realm);
}
