// What the SVG clip paths, masks and filters that a style points to leave of an element.

import { colorOf } from "../geometry/color.js";
import { strengthOf } from "../paint/masks.js";
import { abs, findAll, getAttribute, getComputedStyle, hasBox, max, min, parseFloat } from "../page/natives.js";
import { rootOf, tagOf } from "../page/natives.js";
import { mapping, placementOf } from "../geometry/placement.js";
import { rect } from "../geometry/rect.js";

/** @import {Look} from "./look.js" */
/** @import {Placement} from "../geometry/placement.js" */
/** @import {Rect} from "../geometry/rect.js" */
/** @import {Stencil} from "./stencils.js" */

const PLAIN_SHAPE = /^(?:rect|circle|ellipse|path|polygon)$/;
// What these make of a pixel depends on no other.
const RECOLOURING_STEP = /^fe(?:ColorMatrix|ComponentTransfer|Flood|Composite|Blend|Merge)$/;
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

/** @type {(holder: Element) => boolean} */
const isRelative = (holder) =>
  getAttribute(holder, tagOf(holder) === "mask" ? "maskContentUnits" : "clipPathUnits") === "objectBoundingBox";

/** @type {(look: Look, value: string) => Rect | undefined} */
export function clipPathBounds(look, value) {
  const path = referenced(look.element, value, "clipPath");
  if (!path) return undefined;
  const shapes = shapesIn(path);
  if (!shapes.length) return rect(0, 0, 0, 0);
  const isPlain = [path, ...path.children].every((part) => getComputedStyle(part).transform === "none");
  const place = placementOf(look);
  if (!isPlain || !place) return undefined;
  const [x, y] = isRelative(path) ? [place.box.right, place.box.bottom] : [1, 1];
  return place.bounds(
    rect(
      x * min(...shapes.map((shape) => shape.x)),
      y * min(...shapes.map((shape) => shape.y)),
      x * max(...shapes.map((shape) => shape.x + shape.width)),
      y * max(...shapes.map((shape) => shape.y + shape.height)),
    ),
  );
}

/**
 * Of a clip path or a mask that is made of plain, filled shapes.
 * @type {(element: Element, value: string, tag: string, place: Placement) => Stencil | undefined}
 */
export function referencedStencil(element, value, tag, place) {
  const holder = referenced(element, value, tag);
  if (!holder || getComputedStyle(holder).transform !== "none") return undefined;
  const byLuminance = getComputedStyle(holder).maskType === "luminance";
  const units = isRelative(holder) ? new DOMMatrix().scale(place.box.right, place.box.bottom) : new DOMMatrix();
  /** @type {{shape: SVGGeometryElement, local: ReturnType<typeof mapping>, alpha: number, level: number}[]} */
  const parts = [];
  for (const shape of /** @type {SVGGeometryElement[]} */ ([...holder.children])) {
    const { fill, fillOpacity, opacity, stroke, filter, transform, transformOrigin, fillRule, clipRule } =
      getComputedStyle(shape);
    const isPlainPaint =
      tag === "mask" ? fill.startsWith("rgb") && stroke === "none" && filter === "none" : fillRule === clipRule;
    if (!PLAIN_SHAPE.test(tagOf(shape)) || !isPlainPaint || transformOrigin !== "0px 0px") return undefined;
    const [red, green, blue, alpha] = tag === "mask" ? colorOf(fill) : [255, 255, 255, 1];
    parts.push({
      shape,
      local: mapping(place.matrix.multiply(units).multiply(new DOMMatrix(transform)).inverse()),
      alpha: tag === "mask" ? alpha * +fillOpacity * +opacity : 1,
      level: strengthOf([red, green, blue, 1], byLuminance),
    });
  }
  return (point) =>
    parts.reduce((under, { shape, local, alpha, level }) => {
      const { x, y } = local(point);
      return Number.isFinite(x + y) && shape.isPointInFill({ x, y }) ? level * alpha + under * (1 - alpha) : under;
    }, 0);
}

/** @type {(element: Element, value: string) => boolean} */
export function maskErases(element, value) {
  const mask = referenced(element, value, "mask");
  if (!mask) return false;
  const byLuminance = getComputedStyle(mask).maskType === "luminance";
  return [...mask.children].every((shape) => {
    const { fill, stroke } = getComputedStyle(shape);
    const isPlain = PLAIN_SHAPE.test(tagOf(shape)) && stroke === "none";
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

/**
 * Colours are remembered by the text of their filter. This number is over 1, so as an opacity it changes only that.
 * @param {Element} filter
 */
const versionOf = (filter) =>
  [...filter.outerHTML].reduce((sum, letter) => (sum * 31 + letter.charCodeAt(0)) % 1e9, 0) + 1;

/** @type {(element: Element, value: string) => {opacity: number, blur: number, tint: string}} */
export function filterEffect(element, value) {
  const filter = referenced(element, value, "filter");
  if (!filter) return { opacity: 1, blur: 0, tint: "" };
  const last = filter.lastElementChild;
  const blur = last && tagOf(last) === "feGaussianBlur" ? parseFloat(`${getAttribute(last, "stdDeviation")}`) : 0;
  // A canvas finds only the filters of the guard's own document.
  const recolours =
    rootOf(filter) === document && [...filter.children].every((step) => RECOLOURING_STEP.test(tagOf(step)));
  return {
    opacity: !last || leavesNoPixel(last) ? 0 : 1,
    blur: blur || 0,
    tint: recolours ? `${value} opacity(${versionOf(filter)})` : "",
  };
}
