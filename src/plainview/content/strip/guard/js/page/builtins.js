// The guard shares arrays, strings and their like with the page, whose scripts may replace any of their methods. Many
// do, harmlessly. So for as long as the guard works, the methods that it uses are the browser's own again.
//
// Nothing in this module may call one of them.

import { Set, defineProperty, deleteProperty, getOwnPropertyDescriptor, getPrototypeOf, ownKeys } from "./natives.js";
import { Error, setPrototypeOf } from "./natives.js";

/** @typedef {{owner: object, key: PropertyKey, descriptor?: PropertyDescriptor, next?: Member}} Member */

// script.py writes in every name that the guard's source could use for a property.
const USED_NAMES = new Set("__USED_NAMES__ constructor next return exec flags global toString valueOf".split(" "));
const SHARED =
  "Array String RegExp Function Object Map Set WeakRef Promise Iterator Node Element HTMLElement Event NodeList " +
  "HTMLCollection MutationRecord DOMRectList DOMMatrixReadOnly Animation AnimationEffect KeyframeEffect TextMetrics " +
  "OffscreenCanvas OffscreenCanvasRenderingContext2D ImageData HTMLImageElement CSSStyleSheet CSSRuleList CSSStyleRule " +
  "CSSRule CSSGroupingRule CSSImportRule CSSStyleDeclaration StyleSheetList " +
  "Path2D SVGGeometryElement SVGGraphicsElement";

/** @type {Member | undefined} */
let members;
/** @type {{owner: object, keys: Set<PropertyKey>, parent: unknown}[]} an addition to these reaches other objects */
let inherited = [];
let isShielded = false;

/** @type {(key: string | symbol) => boolean} */
const isUsed = (key) => typeof key === "symbol" || USED_NAMES.has(key) || +key >= 0;

/** @type {(owner: object, key: PropertyKey) => PropertyDescriptor | undefined} */
function describe(owner, key) {
  const descriptor = getOwnPropertyDescriptor(owner, key);
  if (descriptor) setPrototypeOf(descriptor, null);
  return descriptor;
}

/** To be called before any script of the page has run. */
export function rememberBuiltIns() {
  const iterables = [[], "", new window.Map(), new window.Set()].map((iterable) => iterable[Symbol.iterator]());
  const iterators = [...iterables, "".matchAll(/a/g)].map(getPrototypeOf);
  const prototypes = SHARED.split(" ").map((name) => /** @type {any} */ (window)[name]?.prototype ?? {});
  for (const owner of [
    ...prototypes,
    ...iterators,
    getPrototypeOf(Uint8Array.prototype),
    Array,
    Object,
    Number,
    Math,
  ]) {
    for (const key of ownKeys(owner)) {
      if (owner !== RegExp.prototype && (!isUsed(key) || key === Symbol.toStringTag)) continue;
      members = { owner, key, descriptor: describe(owner, key), next: members };
    }
  }
  inherited = [Object.prototype, Array.prototype, String.prototype].map((owner) => ({
    owner,
    keys: new Set(ownKeys(owner)),
    parent: getPrototypeOf(owner),
  }));
}

/** @type {(owner: object, key: PropertyKey, descriptor?: PropertyDescriptor) => boolean} */
function install(owner, key, descriptor) {
  if (!descriptor) return deleteProperty(owner, key);
  const onlyValue = { __proto__: null, value: descriptor.value };
  return defineProperty(owner, key, descriptor) || (!descriptor.get && defineProperty(owner, key, onlyValue));
}

/**
 * Throws without doing the work if the page has made a change that can't be undone.
 * @template T
 * @param {() => T} work
 */
export function withOwnBuiltIns(work) {
  if (isShielded) return work();
  /** @type {Member | undefined} */
  let displaced;
  /** @type {(owner: object, key: PropertyKey, descriptor?: PropertyDescriptor) => void} */
  const swap = (owner, key, descriptor) => {
    displaced = { owner, key, descriptor: describe(owner, key), next: displaced };
    if (!install(owner, key, descriptor)) throw new Error("plainview: the page has locked a changed built-in");
  };
  isShielded = true;
  try {
    for (let i = 0; i < inherited.length; i++) {
      const { owner, keys, parent } = inherited[i];
      if (getPrototypeOf(owner) !== parent) throw new Error("plainview: the page has moved a built-in prototype");
      const present = ownKeys(owner);
      for (let k = 0; k < present.length; k++) if (!keys.has(present[k]) && isUsed(present[k])) swap(owner, present[k]);
    }
    for (let member = members; member; member = member.next) {
      const { owner, key, descriptor } = member;
      const current = getOwnPropertyDescriptor(owner, key);
      if (current?.value !== descriptor?.value || current?.get !== descriptor?.get) swap(owner, key, descriptor);
    }
    return work();
  } finally {
    isShielded = false;
    for (; displaced; displaced = displaced.next) install(displaced.owner, displaced.key, displaced.descriptor);
  }
}
