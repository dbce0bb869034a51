// Gives the page's own scripts, and its forms, the text as the origin sent it.

import { withOwnBuiltIns } from "./builtins.js";
import { calledByPage } from "./caller.js";
import { Map, Proxy, TEXT, apply, attributeNames, dataOf, getAttribute, setData, typeOf } from "./natives.js";
import { isShortName } from "../names/words.js";
import { before, patch } from "./patch.js";
import { quietly } from "./quiet.js";
import { settings, withoutMarks } from "../settings.js";
import { holdsWithheld, reveal } from "../withhold/standin.js";

/** @import {Realm, Wrapper} from "./patch.js" */

/** @type {Record<string, string>} */
const ENTITIES = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\xa0": "&nbsp;" };
// What is not escaped when serialised (a comment, a script, a style), a tag, or text.
const MARKUP = /(<[!]--[^]*?-->|<(script|style)\b[^>]*>[^]*?<\/\2>)|(<(?:"[^"]*"|[^">])*>)|[^<]+/g;
const INTERNAL_LABELS = "ariaLabel ariaDescription ariaPlaceholder ariaRoleDescription ariaValueText ariaKeyShortcuts";
const OWN_ELEMENT = new RegExp(`<(p|div) ${settings.markAttribute}=[^<>]*>[^]*?</\\1>`, "g");

/** @type {Map<string, string>} what the page gave a frame as its source, by what the guard put in its place */
export const rewritten = new Map();

/** @type {(special: RegExp) => (text: string) => string} */
const escaper = (special) => (text) => text.replace(special, (character) => ENTITIES[character]);
export const escapeText = escaper(/[&<>\xa0]/g);
const escapeAttribute = escaper(/[&<>"\xa0]/g);

/** @type {(text: string) => string} */
const originalText = (text) => withoutMarks(reveal(text));

/** @type {(markup: string) => string} */
const originalMarkup = (markup) =>
  withoutMarks(
    markup
      .replace(OWN_ELEMENT, "")
      .replace(MARKUP, (part, raw, _, tag) => reveal(part, raw ? undefined : tag ? escapeAttribute : escapeText)),
  );

/** @type {(value: unknown) => boolean} */
const isAltered = (value) => typeof value === "string" && (holdsWithheld(value) || withoutMarks(value) !== value);

/** @type {(original: (text: string) => string) => Wrapper} */
function reader(original) {
  return function read(native, self, args) {
    const value = apply(native, self, args);
    if (rewritten.size && rewritten.has(value) && calledByPage(read)) return originalText(`${rewritten.get(value)}`);
    return isAltered(value) && calledByPage(read) ? original(value) : value;
  };
}

/** @type {Wrapper} */
function readLength(native, self, args) {
  const length = apply(native, self, args);
  return isAltered(dataOf(self)) && calledByPage(readLength) ? originalText(dataOf(self)).length : length;
}

const readEntry = reader(originalText);

/** @type {Wrapper} */
function readDataset(native, element, args) {
  const dataset = apply(native, element, args);
  if (!attributeNames(element).some((name) => isAltered(getAttribute(element, name)))) return dataset;
  return new Proxy(dataset, {
    get: function entry(target, name) {
      return isAltered(target[name]) && calledByPage(entry) ? originalText(`${target[name]}`) : target[name];
    },
    set: (target, name, value) => Reflect.set(target, name, value),
  });
}

/**
 * A custom element's own labels are in no attribute, so they could not be withheld later.
 * @type {Wrapper}
 */
function setShortLabel(native, internals, args) {
  const label = `${args[0] ?? ""}`;
  return apply(native, internals, [label && withOwnBuiltIns(() => isShortName(label)) ? label : null]);
}

/**
 * An option with no value attribute is chosen by its text, which may be withheld.
 * @type {Wrapper}
 */
function chooseOption(native, select, args) {
  apply(native, select, args);
  if (select.selectedIndex >= 0) return;
  const chosen = [...select.options].find((option) => option.value === `${args[0]}`);
  if (chosen) select.selectedIndex = chosen.index;
}

/** @param {FormDataEvent} event */
export function restoreFormData({ formData }) {
  const entries = [...formData];
  if (!entries.some(([, value]) => isAltered(value))) return;
  for (const [name] of entries) formData.delete(name);
  for (const [name, value] of entries) formData.append(name, typeof value === "string" ? originalText(value) : value);
}

/**
 * @param {Realm} realm
 * @param {(node: Node) => void} recheck asks for a node to be judged again before anyone else can read it
 */
export function serveOriginals(realm, recheck) {
  /** @type {(type: string) => object} */
  const prototypeOf = (type) => /** @type {any} */ (realm)[type].prototype;
  const properties = {
    Node: "textContent nodeValue",
    CharacterData: "data",
    Text: "wholeText",
    Attr: "value",
    Document: "title",
    Element: "ariaLabel ariaDescription ariaPlaceholder ariaRoleDescription ariaValueText",
    HTMLElement: "innerText outerText title",
    HTMLAnchorElement: "text",
    HTMLAreaElement: "alt",
    HTMLButtonElement: "value",
    HTMLIFrameElement: "src",
    HTMLImageElement: "alt",
    HTMLOptGroupElement: "label",
    HTMLInputElement: "value defaultValue placeholder alt",
    HTMLMetaElement: "content",
    HTMLOptionElement: "text value label",
    HTMLOutputElement: "value defaultValue",
    HTMLScriptElement: "text textContent innerText",
    HTMLSelectElement: "value",
    HTMLTextAreaElement: "value defaultValue placeholder",
    MutationRecord: "oldValue",
  };
  for (const [type, names] of Object.entries(properties)) patch(prototypeOf(type), names, "get", readEntry);
  patch(realm.Element.prototype, "getAttribute getAttributeNS", "value", readEntry);
  for (const { prototype } of [realm.Range, realm.Selection]) patch(prototype, "toString", "value", readEntry);
  patch(realm.CharacterData.prototype, "length", "get", readLength);
  for (const { prototype } of [realm.HTMLElement, realm.SVGElement]) patch(prototype, "dataset", "get", readDataset);
  patch(realm.HTMLSelectElement.prototype, "value", "set", chooseOption);
  patch(realm.ElementInternals.prototype, INTERNAL_LABELS, "set", setShortLabel);

  const readMarkup = reader(originalMarkup);
  for (const owner of [realm.Element.prototype, realm.ShadowRoot.prototype]) {
    patch(owner, "innerHTML outerHTML", "get", readMarkup);
    patch(owner, "getHTML", "value", readMarkup);
  }
  patch(realm.HTMLIFrameElement.prototype, "srcdoc", "get", readMarkup);
  const readXml = reader((markup) => originalMarkup(markup).replaceAll("&nbsp;", "\xa0"));
  patch(realm.XMLSerializer.prototype, "serializeToString", "value", readXml);

  /** @type {(node: Text) => void} */
  const restoreForOffsets = (node) => {
    if (!node || typeOf(node) !== TEXT || !holdsWithheld(dataOf(node))) return;
    quietly(() => setData(node, reveal(dataOf(node))));
    recheck(node);
  };
  patch(
    realm.CharacterData.prototype,
    "insertData deleteData replaceData substringData",
    "value",
    before(restoreForOffsets),
  );
  patch(realm.Text.prototype, "splitText", "value", before(restoreForOffsets));
  const restoreArgument = before((_, [node]) => restoreForOffsets(node));
  patch(realm.Range.prototype, "setStart setEnd", "value", restoreArgument);
  patch(realm.Selection.prototype, "collapse extend setBaseAndExtent", "value", restoreArgument);
}
