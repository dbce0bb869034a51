import { CSSNumericValue, bottomOf, leftOf, max, min, rightOf, topOf } from "../page/natives.js";

/** @typedef {{left: number, top: number, right: number, bottom: number}} Rect */
/** @typedef {{x: number, y: number}} Point */

const LIST_TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[(), ]/g;

/** @type {(left: number, top: number, right: number, bottom: number) => Rect} */
export const rect = (left, top, right, bottom) => ({ left, top, right, bottom });

/** @type {(box: DOMRect) => Rect} */
export const plainRect = (box) => rect(leftOf(box), topOf(box), rightOf(box), bottomOf(box));

/** @type {(box: Rect) => number} */
export const across = (box) => box.right - box.left;

/** @type {(box: Rect) => number} */
export const down = (box) => box.bottom - box.top;

/** @type {(a: Rect, b: Rect) => Rect} */
export const intersect = (a, b) =>
  rect(max(a.left, b.left), max(a.top, b.top), min(a.right, b.right), min(a.bottom, b.bottom));

/** @type {(a: Rect, b: Rect) => boolean} */
export const overlaps = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

/** @type {(outer: Rect, inner: Rect) => boolean} */
export const encloses = (outer, inner) =>
  outer.left <= inner.left && outer.top <= inner.top && outer.right >= inner.right && outer.bottom >= inner.bottom;

/** @type {(box: Rect, point: Point) => boolean} */
export const holds = (box, { x, y }) => x >= box.left && x <= box.right && y >= box.top && y <= box.bottom;

/** @type {(box: Rect, x: number, y: number) => Rect} */
export const shrink = (box, x, y) => rect(box.left + x, box.top + y, box.right - x, box.bottom - y);

/**
 * The parts of `box` outside `hole`, without slivers.
 * @type {(box: Rect, hole: Rect) => Rect[]}
 */
export function subtract(box, hole) {
  if (!overlaps(box, hole)) return [box];
  const { left, top, right, bottom } = intersect(box, hole);
  return [
    rect(box.left, box.top, box.right, top),
    rect(box.left, bottom, box.right, box.bottom),
    rect(box.left, top, left, bottom),
    rect(right, top, box.right, bottom),
  ].filter((part) => across(part) > 1 && down(part) > 1);
}

/**
 * A computed length, which may be worked out from a percentage of `whole`.
 * @type {(value: string, whole: number) => number}
 */
export function pixels(value, whole) {
  if (/(?:min|max|clamp)\(/.test(value)) {
    const absolute = value.replace(/([\d.]+(?:e[+-]?\d+)?)%/g, (_, amount) => `${(amount * whole) / 100}px`);
    try {
      return CSSNumericValue.parse(absolute).to("px").value;
    } catch {
      // Other functions, such as round(), have no value here. Their terms are added up instead.
    }
  }
  let sum = 0;
  for (const [, sign, amount, unit] of value.matchAll(/(-? ?)([\d.]+(?:e[+-]?\d+)?)(%|px)/g)) {
    sum += (sign.startsWith("-") ? -1 : 1) * +amount * (unit === "%" ? whole / 100 : 1);
  }
  return sum;
}

/** @type {(list: string, separator: string) => string[]} parted only outside brackets and quotes */
function partsOf(list, separator) {
  const parts = [];
  let [depth, start] = [0, 0];
  for (const { 0: token, index } of list.matchAll(LIST_TOKEN)) {
    depth += token === "(" ? 1 : token === ")" ? -1 : 0;
    if (token !== separator || depth) continue;
    parts.push(list.slice(start, index).trim());
    start = index + 1;
  }
  return [...parts, list.slice(start).trim()];
}

/** @param {string} value */
export const lengthsIn = (value) => partsOf(value, " ").filter(Boolean);

/** @param {string} list */
export const itemsOf = (list) => partsOf(list, ",");
