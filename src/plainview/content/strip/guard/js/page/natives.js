// The guard's own references to built-ins, taken before any script of the page has run. They also get past
// DOM clobbering (a form with a field named "parentNode") and past the guard's own patches.

export const { apply, construct, defineProperty, getOwnPropertyDescriptor, getPrototypeOf, ownKeys } = Reflect;
export const { deleteProperty, setPrototypeOf } = Reflect;
// Once the modules are joined, these stand for the globals of the same names in all of them.
export const { Blob, Boolean, CSS, DOMMatrix, Image, Math, Number, Object, RegExp, TextDecoder, TextEncoder } = window;
export const { CSSNumericValue, Path2D, URL, XMLHttpRequest, btoa, reportError } = window;
export const { abs, floor, max, min } = window.Math;
export const { parse: parseJson } = JSON;
export const { isArray } = Array;
export const { Error, MutationObserver, OffscreenCanvas, Promise, Proxy, Uint8Array, WeakRef, parseFloat } = window;
export const { atob, fetch, getComputedStyle, matchMedia, queueMicrotask, requestAnimationFrame, setTimeout } = window;
export const now = performance.now.bind(performance);

const { stringify } = JSON;

/**
 * JSON.stringify would call a `toJSON` that the page gave to every array, as Prototype.js does, or to every object.
 * @param {any} value
 * @returns {string}
 */
export function toJson(value) {
  if (typeof value !== "object" || value === null) return stringify(value);
  const isList = isArray(value);
  const keys = isList ? value : ownKeys(value);
  let members = "";
  for (let i = 0; i < keys.length; i++) {
    members += (i ? "," : "") + (isList ? toJson(value[i]) : stringify(keys[i]) + ":" + toJson(value[keys[i]]));
  }
  return isList ? "[" + members + "]" : "{" + members + "}";
}

const { bind, call } = Function.prototype;
/** @type {(method: Function | undefined) => any} */
const unbound = (method) => apply(bind, call, [method]);

/** @type {<T extends object, K extends keyof T>(prototype: T, name: K) => (self: T) => T[K]} */
const getter = (prototype, name) => unbound(getOwnPropertyDescriptor(prototype, name)?.get);

/** @type {<T extends object, K extends keyof T>(prototype: T, name: K) => (self: T, value: T[K]) => void} */
const setter = (prototype, name) => unbound(getOwnPropertyDescriptor(prototype, name)?.set);

/**
 * @type {<T, K extends keyof T>(prototype: T, name: K) =>
 *   T[K] extends (...args: infer A) => infer R ? (self: T, ...args: A) => R : never}
 */
const method = (prototype, name) => unbound(/** @type {Function} */ (prototype[name]));

/**
 * A collection class with its own copies of the methods.
 * @template T
 * @param {T} base
 * @returns {T}
 */
function insulated(base) {
  const Base = /** @type {any} */ (base);
  class Insulated extends Base {}
  for (const name of ownKeys(Base.prototype)) {
    const descriptor = getOwnPropertyDescriptor(Base.prototype, name);
    if (descriptor && name !== "constructor") defineProperty(Insulated.prototype, name, descriptor);
  }
  return /** @type {T} */ (Insulated);
}

export const Map = insulated(window.Map);
export const Set = insulated(window.Set);
export const WeakMap = insulated(window.WeakMap);
export const WeakSet = insulated(window.WeakSet);

export const ELEMENT = 1;
export const TEXT = 3;
export const INSTRUCTION = 7;
export const COMMENT = 8;
export const DOCUMENT = 9;
const CDATA = 4;

const nodeTypeOf = getter(Node.prototype, "nodeType");

/**
 * A CDATA section is rendered like any other text.
 * @param {Node} node
 */
export function typeOf(node) {
  const type = nodeTypeOf(node);
  return type === CDATA ? TEXT : type;
}

export const parentOf = getter(Node.prototype, "parentNode");
export const firstChildOf = getter(Node.prototype, "firstChild");
export const nextOf = getter(Node.prototype, "nextSibling");
export const documentOf = getter(Node.prototype, "ownerDocument");
export const isConnected = getter(Node.prototype, "isConnected");
export const textOf = getter(Node.prototype, "textContent");
export const setText = setter(Node.prototype, "textContent");
export const rootOf = method(Node.prototype, "getRootNode");
export const comparePosition = method(Node.prototype, "compareDocumentPosition");
export const appendChild = method(Node.prototype, "appendChild");
export const insertBefore = method(Node.prototype, "insertBefore");
export const dataOf = getter(CharacterData.prototype, "data");
export const setData = setter(CharacterData.prototype, "data");
export const replaceData = method(CharacterData.prototype, "replaceData");

export const tagOf = getter(Element.prototype, "localName");
export const namespaceOf = getter(Element.prototype, "namespaceURI");
export const hasAttributes = method(Element.prototype, "hasAttributes");
export const openShadowOf = getter(Element.prototype, "shadowRoot");
export const attributeNames = method(Element.prototype, "getAttributeNames");
export const getAttribute = method(Element.prototype, "getAttribute");
export const setAttribute = method(Element.prototype, "setAttribute");
export const removeAttribute = method(Element.prototype, "removeAttribute");
export const removeElement = method(Element.prototype, "remove");
export const matches = method(Element.prototype, "matches");
export const closest = method(Element.prototype, "closest");
export const findFirst = method(Element.prototype, "querySelector");
export const hasBox = method(Element.prototype, "checkVisibility");
export const boxOf = method(Element.prototype, "getBoundingClientRect");
export const boxesOf = method(Element.prototype, "getClientRects");
export const animationsOf = method(Element.prototype, "getAnimations");
export const scrollLeftOf = getter(Element.prototype, "scrollLeft");
export const scrollTopOf = getter(Element.prototype, "scrollTop");
export const scrollWidthOf = getter(Element.prototype, "scrollWidth");
export const scrollHeightOf = getter(Element.prototype, "scrollHeight");
export const clientWidthOf = getter(Element.prototype, "clientWidth");
export const clientHeightOf = getter(Element.prototype, "clientHeight");
export const leftOf = getter(DOMRectReadOnly.prototype, "left");
export const topOf = getter(DOMRectReadOnly.prototype, "top");
export const rightOf = getter(DOMRectReadOnly.prototype, "right");
export const bottomOf = getter(DOMRectReadOnly.prototype, "bottom");
export const hostOf = getter(ShadowRoot.prototype, "host");
export const assignedNodes = method(HTMLSlotElement.prototype, "assignedNodes");
export const contentWindowOf = getter(HTMLIFrameElement.prototype, "contentWindow");
export const contentDocumentOf = getter(HTMLIFrameElement.prototype, "contentDocument");
export const inputValue = getter(HTMLInputElement.prototype, "value");
export const setInputValue = setter(HTMLInputElement.prototype, "value");
export const inputType = getter(HTMLInputElement.prototype, "type");
export const offsetWidthOf = getter(HTMLElement.prototype, "offsetWidth");
export const offsetHeightOf = getter(HTMLElement.prototype, "offsetHeight");
export const innerTextOf = getter(HTMLElement.prototype, "innerText");
export const templateContent = getter(HTMLTemplateElement.prototype, "content");
export const textareaValue = getter(HTMLTextAreaElement.prototype, "value");
export const setTextareaValue = setter(HTMLTextAreaElement.prototype, "value");

export const htmlOf = getter(Document.prototype, "documentElement");
export const bodyOf = getter(Document.prototype, "body");
export const headOf = getter(Document.prototype, "head");
export const urlOf = getter(Document.prototype, "URL");
export const fontsOf = getter(Document.prototype, "fonts");
export const scrollingElementOf = getter(Document.prototype, "scrollingElement");
export const viewOf = getter(Document.prototype, "defaultView");
export const readyStateOf = getter(Document.prototype, "readyState");
export const currentScriptOf = getter(Document.prototype, "currentScript");
export const scriptsOf = getter(Document.prototype, "scripts");
const createElementIn = unbound(Document.prototype.createElementNS);
/** @type {(document: Document, tag: string) => HTMLElement} in an SVG or XML document too */
export const createElement = (document, tag) => createElementIn(document, "http://www.w3.org/1999/xhtml", tag);
export const allAnimations = method(Document.prototype, "getAnimations");
export const widthOf = getter(window, "innerWidth");
export const heightOf = getter(window, "innerHeight");
export const scrollXOf = getter(window, "scrollX");
export const scrollYOf = getter(window, "scrollY");

export const css = method(CSSStyleDeclaration.prototype, "getPropertyValue");
export const ruleStyleOf = getter(CSSStyleRule.prototype, "style");
export const moveCaret = method(Selection.prototype, "collapse");
export const select = method(Selection.prototype, "setBaseAndExtent");
export const listen = method(EventTarget.prototype, "addEventListener");
export const cancel = method(Event.prototype, "preventDefault");
export const silence = method(Event.prototype, "stopImmediatePropagation");
export const eventTypeOf = getter(Event.prototype, "type");
export const keyOf = getter(KeyboardEvent.prototype, "key");
export const insertedText = getter(InputEvent.prototype, "data");
export const insertedData = getter(InputEvent.prototype, "dataTransfer");
export const observe = method(MutationObserver.prototype, "observe");
export const takeRecords = method(MutationObserver.prototype, "takeRecords");
export const then = method(Promise.prototype, "then");
export const openRequest = method(XMLHttpRequest.prototype, "open");
export const sendRequest = method(XMLHttpRequest.prototype, "send");
export const answerOf = getter(XMLHttpRequest.prototype, "responseText");
export const responseText = method(Response.prototype, "text");

/** @type {(type: string, name: string) => (self: object) => any} */
const recentGetter = (type, name) => getter(/** @type {any} */ (window)[type]?.prototype ?? {}, name);

export const destinationOf = recentGetter("NavigateEvent", "destination");
export const downloadNameOf = recentGetter("NavigateEvent", "downloadRequest");
export const destinationUrl = recentGetter("NavigationDestination", "url");
export const isSameDocument = recentGetter("NavigationDestination", "sameDocument");

const finders = {
  [ELEMENT]: method(Element.prototype, "querySelectorAll"),
  [DOCUMENT]: method(Document.prototype, "querySelectorAll"),
  11: method(DocumentFragment.prototype, "querySelectorAll"),
};

/** @type {(root: Node, selector: string) => Element[]} */
export const findAll = (root, selector) => [.../** @type {any} */ (finders)[typeOf(root)](root, selector)];

const sheetLists = [Document.prototype, ShadowRoot.prototype].map((prototype) => [
  getter(/** @type {DocumentOrShadowRoot} */ (prototype), "styleSheets"),
  getter(/** @type {DocumentOrShadowRoot} */ (prototype), "adoptedStyleSheets"),
]);

/** @type {(root: Document | ShadowRoot) => CSSStyleSheet[]} */
export const sheetsOf = (root) => sheetLists[typeOf(root) === DOCUMENT ? 0 : 1].flatMap((list) => [...list(root)]);

const probe = document.createRange();
const cover = method(Range.prototype, "selectNodeContents");
const startAt = method(Range.prototype, "setStart");
const endAt = method(Range.prototype, "setEnd");
const rangeBox = method(Range.prototype, "getBoundingClientRect");
const rangeBoxes = method(Range.prototype, "getClientRects");

/** @type {(text: Text, from?: number, to?: number) => DOMRect} */
export function textBox(text, from, to) {
  cover(probe, text);
  if (to) endAt(probe, text, to);
  if (from) startAt(probe, text, from);
  return rangeBox(probe);
}

/** @param {Text} text */
export function lineBoxes(text) {
  cover(probe, text);
  return rangeBoxes(probe);
}
