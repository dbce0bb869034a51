// A page at a blob: URL does not pass the proxy. A window that heads for one is sent to a copy that starts with the
// guard. Downloads and fetches of the blob get the page's own bytes.

import { withOwnBuiltIns } from "../page/builtins.js";
import { Blob, ELEMENT, Map, Set, URL, apply, getAttribute, listen, matches, setAttribute } from "../page/natives.js";
import {
  cancel,
  destinationOf,
  destinationUrl,
  downloadNameOf,
  isSameDocument,
  setTimeout,
  typeOf,
} from "../page/natives.js";
import { before, patch } from "../page/patch.js";
import { quietly } from "../page/quiet.js";
import { guardElement } from "../settings.js";

/** @import {Realm} from "../page/patch.js" */

const UNGUARDED = "plainview did not open a document that this page made, because it can't be guarded.";
const RENDERED_AS_MARKUP = /^\s*(?:text\/(?:html|xml|xsl)|application\/xml|multipart\/.*|[^;]*\+xml)\s*(?:;|$)/;
const { createObjectURL } = URL;

/** @type {Map<string, Blob>} */
export const blobs = new Map();
/** @type {Set<string>} */
const guardedCopies = new Set();

/** @param {Blob} blob */
export const addressOf = (blob) => apply(createObjectURL, URL, [blob]);

/** @param {Blob} blob */
export const isHtml = (blob) => /^\s*text\/html/.test(blob.type);

/**
 * Where a window may go in place of `url`, or "" if it must stay.
 * @param {string} url
 */
export function guardedAddress(url) {
  const [, address, fragment] = /^(blob:[^#]*)(.*)/i.exec(URL.parse(url)?.href ?? "") ?? [];
  if (!address || guardedCopies.has(address)) return url;
  // One that is not known was made in a worker, or by another page.
  const blob = blobs.get(address);
  if (blob && !RENDERED_AS_MARKUP.test(blob.type)) return url;
  if (!blob || !isHtml(blob)) return "";
  // A blob can't be read in time to find its doctype, or a charset that it declares.
  const type = blob.type.includes("charset") ? blob.type : "text/html;charset=utf-8";
  const copy = addressOf(new Blob(["<!doctype html>" + guardElement(), blob], { type }));
  guardedCopies.add(copy);
  return copy + fragment;
}

/** @type {(realm: Realm, tell: (notice: string) => void) => void} */
export function followBlobs(realm, tell) {
  /** @param {string} url */
  function inPlaceOf(url) {
    let address = "";
    try {
      address = withOwnBuiltIns(() => guardedAddress(url));
      if (!address) withOwnBuiltIns(() => tell(UNGUARDED));
    } catch {
      if (url[0] === "h") address = url;
    }
    return address;
  }
  // A sandboxed tab is told of no navigation, so there every address of a page has to be that of its copy.
  const isUntold = realm.origin === "null" && realm.parent === realm;
  patch(realm.URL, "createObjectURL", "value", (native, self, args) => {
    const url = apply(native, self, args);
    if (args[0] instanceof realm.Blob || args[0] instanceof Blob) blobs.set(url, args[0]);
    return isUntold && blobs.has(url) && isHtml(args[0]) ? inPlaceOf(url) : url;
  });
  patch(
    realm.URL,
    "revokeObjectURL",
    "value",
    before((_, args) => blobs.delete(`${args[0]}`)),
  );

  patch(realm, "open", "value", (native, self, args) => {
    if (!args[0]) return apply(native, self, args);
    args[0] = inPlaceOf(`${args[0]}`);
    return args[0] ? apply(native, self, args) : null;
  });

  /** @param {any} link one that is being clicked, and may open another window */
  function redirectLink(link) {
    if (!link?.nodeType || typeOf(link) !== ELEMENT || !matches(link, "[href*='blob:' i]:not([download])")) return;
    const url = `${getAttribute(link, "href")}`;
    const address = inPlaceOf(url) || "javascript:void 0";
    if (address === url) return;
    quietly(() => setAttribute(link, "href", address));
    setTimeout(() => getAttribute(link, "href") === address && quietly(() => setAttribute(link, "href", url)), 0);
  }
  listen(realm, "click", (event) => event.composedPath().forEach(redirectLink), true);
  patch(realm.HTMLElement.prototype, "click", "value", before(redirectLink));
  const clicked = before((target, args) => args[0]?.type === "click" && redirectLink(target));
  patch(realm.EventTarget.prototype, "dispatchEvent", "value", clicked);

  const { navigation, location } = /** @type {any} */ (realm);
  if (!navigation) return;
  listen(navigation, "navigate", (/** @type {any} */ event) => {
    const destination = destinationOf(event);
    const url = destinationUrl(destination);
    if (url[0] !== "b" || downloadNameOf(event) !== null || isSameDocument(destination)) return;
    const address = inPlaceOf(url);
    if (address === url) return;
    cancel(event);
    if (address) setTimeout(() => location[event.navigationType === "push" ? "assign" : "replace"](address), 0);
  });
}
