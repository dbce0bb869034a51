// Takes the text out of a node and puts it back. No node is ever added, moved or removed.

import { faceOf, fillerFor } from "./filler.js";
import { WeakMap, dataOf, setData, setTextareaValue, textOf, textareaValue } from "./natives.js";
import { withoutSeals } from "./seal.js";
import { reveal, standIn, withoutSmuggled, withoutStandIns } from "./standin.js";

// U+FFFC is what editors leave where a picture was. It says nothing, though its font may set the height of a line.
const WORTH_READING = /(?!\ufffc)[\p{L}\p{N}\p{So}\u2063\u200b\u200c\u{e0000}-\u{e01ef}]/u;
const SPACE = " \t\n\r\f";

/** @type {WeakMap<Node, {data: string, face: string}>} what was last written to a withheld node */
const withheldNodes = new WeakMap();

/** @type {(data: string) => boolean} */
export const isWorthReading = (data) => /\w/.test(data) || WORTH_READING.test(data);

/** @type {(node: CharacterData) => boolean} */
export const isWithheld = (node) => withheldNodes.get(node)?.data === dataOf(node);

/**
 * White space at the ends stays outside the stand-in, where it goes on collapsing with its neighbours.
 * @type {(text: string, replace: (core: string) => string) => string}
 */
function replaceCore(text, replace) {
  let [start, end] = [0, text.length];
  while (start < end && SPACE.includes(text[start])) start++;
  while (start < end && SPACE.includes(text[end - 1])) end--;
  return text.slice(0, start) + replace(text.slice(start, end)) + text.slice(end);
}

/**
 * Returns the text if the proxy has not seen it yet, so that it can be scanned.
 * @param {CharacterData} node
 * @param {CSSStyleDeclaration} [style] for text that takes up room
 */
export function withhold(node, style) {
  const known = isWithheld(node);
  if (known && !style) return "";
  const face = style && faceOf(style);
  if (known && withheldNodes.get(node)?.face === face?.name) return "";
  const text = withoutStandIns(dataOf(node));
  const data = replaceCore(text, (core) => standIn(core, face ? fillerFor(reveal(core), face) : ""));
  const isNew = !known && text === dataOf(node);
  setData(node, data);
  withheldNodes.set(node, { data, face: face?.name ?? "" });
  return isNew ? withoutSeals(text) : "";
}

/** @type {(node: CharacterData) => boolean} */
export const hasFiller = (node) => isWithheld(node) && withheldNodes.get(node)?.face !== "";

/** @type {(data: string) => string} */
export const shownForm = (data) => withoutSmuggled(reveal(data));

/** @param {CharacterData} node */
export function restore(node) {
  const data = shownForm(dataOf(node));
  if (data !== dataOf(node)) setData(node, data);
}

/**
 * A value that a script gave a textarea is in no text node.
 * @param {HTMLTextAreaElement} field one that is not rendered, so that it has no caret to lose
 */
export function withholdValue(field) {
  const value = textareaValue(field);
  if (value === textOf(field) || value !== withoutStandIns(value) || !isWorthReading(value)) return;
  setTextareaValue(field, standIn(value));
}

/** @param {HTMLTextAreaElement} field */
export function restoreValue(field) {
  const value = textareaValue(field);
  if (value !== textOf(field) && value !== reveal(value)) setTextareaValue(field, reveal(value));
}
