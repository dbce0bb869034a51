// What the SVG clip paths, masks and filters that a style points to leave of an element.

import {
  abs,
  parseFloat,
  findAll,
  getAttribute,
  getComputedStyle,
  hasBox,
  max,
  min,
  rootOf,
  tagOf,
} from "../page/natives.js";
import { across, down, rect } from "../geometry/rect.js";

/** @import {Rect} from "../geometry/rect.js" */

const FAR_OFFSET = 2000;
const ERODES_LETTERS = 3;
const ZERO_ALPHA_ROW = /(?:[\s,]+-?0*\.?0+){5}\s*$/;

/**
 * A reference to something of the wrong kind, or in a drawing that is not rendered, has no effect.
 * @type {(element: Element, value: string, tag: string) => Element | undefined}
 */
function referenced(element, value, tag) {
  const id = /^url\("#([^"]+)"\)$/.exec(value)?.[1];
  if (!id) return undefined;
  const [target] = findAll(rootOf(element), `#${CSS.escape(id)}`);
  const drawing = /** @type {SVGElement | undefined} */ (target)?.ownerSVGElement;
  return drawing && tagOf(target) === tag && hasBox(drawing) ? target : undefined;
}

/**
 * The bounds of each shape that has an area.
 * @param {Element} holder
 */
const shapesIn = (holder) =>
  [...holder.children]
    .map((shape) => /** @type {SVGGraphicsElement} */ (shape).getBBox?.())
    .filter((bounds) => bounds && bounds.width * bounds.height > 0);

/** @type {(element: Element, value: string, box: Rect) => Rect} */
export function clipPathBounds(element, value, box) {
  const path = referenced(element, value, "clipPath");
  if (!path) return box;
  const shapes = shapesIn(path);
  if (!shapes.length) return rect(0, 0, 0, 0);
  const isPlain = [path, ...path.children].every((part) => getComputedStyle(part).transform === "none");
  const width = /** @type {HTMLElement} */ (element).offsetWidth;
  if (!isPlain || !width) return box;
  const isRelative = getAttribute(path, "clipPathUnits") === "objectBoundingBox";
  const [x, y] = isRelative ? [across(box), down(box)] : [across(box) / width, across(box) / width];
  return rect(
    box.left + x * min(...shapes.map((shape) => shape.x)),
    box.top + y * min(...shapes.map((shape) => shape.y)),
    box.left + x * max(...shapes.map((shape) => shape.x + shape.width)),
    box.top + y * max(...shapes.map((shape) => shape.y + shape.height)),
  );
}

/** @type {(element: Element, value: string) => boolean} */
export function maskErases(element, value) {
  const mask = referenced(element, value, "mask");
  if (!mask) return false;
  const byLuminance = getComputedStyle(mask).maskType === "luminance";
  return [...mask.children].every((shape) => {
    const { fill, stroke } = getComputedStyle(shape);
    const isPlain = /^(?:rect|circle|ellipse|path|polygon)$/.test(tagOf(shape)) && stroke === "none";
    return isPlain && (fill === "none" || (byLuminance && fill === "rgb(0, 0, 0)"));
  });
}

/** @param {Element} step the last of a filter */
function leavesNoPixel(step) {
  const read = (/** @type {string} */ name) => getAttribute(step, name) ?? "";
  const tag = tagOf(step);
  if (tag === "feColorMatrix") return ZERO_ALPHA_ROW.test(read("values"));
  // What is moved out of the filter's region is cut off.
  if (tag === "feOffset") return max(abs(+read("dx")), abs(+read("dy"))) >= FAR_OFFSET;
  if (tag === "feMorphology") return read("operator") !== "dilate" && parseFloat(read("radius")) >= ERODES_LETTERS;
  const [alpha] = findAll(step, "feFuncA");
  if (!alpha) return tag === "feFlood";
  const names = getAttribute(alpha, "type") === "linear" ? ["slope", "intercept"] : ["tableValues"];
  return getAttribute(alpha, names[0]) !== null && !/[1-9]/.test(names.map((name) => getAttribute(alpha, name)).join());
}

/** @type {(element: Element, value: string) => {opacity: number, blur: number}} */
export function filterEffect(element, value) {
  const filter = referenced(element, value, "filter");
  if (!filter) return { opacity: 1, blur: 0 };
  const last = filter.lastElementChild;
  const blur = last && tagOf(last) === "feGaussianBlur" ? parseFloat(`${getAttribute(last, "stdDeviation")}`) : 0;
  return { opacity: !last || leavesNoPixel(last) ? 0 : 1, blur: blur || 0 };
}
