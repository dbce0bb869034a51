// Takes the text out of a node and puts it back. No node is ever added, moved or removed.

import { faceOf, fillerFor } from "./filler.js";
import { WeakMap, dataOf, replaceData, setData } from "../page/natives.js";
import { withoutSeals } from "./seal.js";
import { reveal, standIn, withoutSmuggled, withoutStandIns } from "./standin.js";

/** @typedef {[number, number]} Stretch the offsets at which part of a text starts and ends */

// U+FFFC is what editors leave where a picture was. It says nothing, though its font may set the height of a line.
const WORTH_READING = /(?!\ufffc)[\p{L}\p{N}\p{So}\u2063\u200b\u200c\u{e0000}-\u{e01ef}]/u;
const SPACE = " \t\n\r\f";

/** @type {WeakMap<Node, {data: string, face: string}>} what was last written to a withheld node */
const withheldNodes = new WeakMap();
/** @type {WeakMap<Node, {data: string, parts: Stretch[]}>} */
const partlyWithheld = new WeakMap();

/** @type {(data: string) => boolean} */
export const isWorthReading = (data) => /\w/.test(data) || WORTH_READING.test(data);

/** @type {(node: CharacterData) => boolean} */
export const isWithheld = (node) => withheldNodes.has(node) && withheldNodes.get(node)?.data === dataOf(node);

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
  // Unlike new data, this leaves carets and ranges in the rest of the text where they are.
  for (const [start, end] of withheldParts(node)?.toReversed() ?? []) {
    replaceData(node, start, end - start, reveal(dataOf(node).slice(start, end)));
  }
  const data = dataOf(node);
  const shown = shownForm(data);
  if (shown !== data) setData(node, shown);
}

/**
 * Where the stand-ins are in a node of which only some parts are withheld.
 * @param {CharacterData} node
 */
export function withheldParts(node) {
  const known = partlyWithheld.get(node);
  return known && known.data === dataOf(node) ? known.parts : undefined;
}

/** @type {(node: Text, stretches: Stretch[], style: CSSStyleDeclaration) => void} */
export function withholdParts(node, stretches, style) {
  const [text, face] = [dataOf(node), faceOf(style)];
  let shift = 0;
  const parts = stretches.map(([start, end]) => {
    const data = standIn(text.slice(start, end), fillerFor(reveal(text.slice(start, end)), face));
    const place = start + shift;
    replaceData(node, place, end - start, data);
    shift += data.length - (end - start);
    return /** @type {Stretch} */ ([place, place + data.length]);
  });
  partlyWithheld.set(node, { data: dataOf(node), parts });
}

/**
 * Withholds a node without calling any method of a string.
 * @param {CharacterData} node
 */
export function withholdUnread(node) {
  const text = dataOf(node);
  let start = 0;
  while (text[start] <= " ") start++;
  if (start === text.length || isWithheld(node)) return;
  setData(node, standIn(text));
  withheldNodes.set(node, { data: dataOf(node), face: "" });
}
