// What the SVG clip paths, masks and filters that a style points to leave of an element.

import { findAll, getAttribute, getComputedStyle, hasBox, max, min, rootOf, tagOf } from "./natives.js";
import { across, down, rect } from "./rect.js";

/** @import {Rect} from "./rect.js" */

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

/** @type {(element: Element, value: string) => boolean} */
export function filterErases(element, value) {
  const filter = referenced(element, value, "filter");
  if (!filter) return false;
  const last = filter.lastElementChild;
  if (!last || tagOf(last) === "feFlood") return true;
  return tagOf(last) === "feColorMatrix" && ZERO_ALPHA_ROW.test(getAttribute(last, "values") ?? "");
}
