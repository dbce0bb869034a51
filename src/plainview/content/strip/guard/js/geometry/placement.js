// Where an element's own coordinates lie in the viewport, after every transform.

import { DOMMatrix, abs, boxesOf, max, min, offsetHeightOf, offsetWidthOf, parseFloat } from "../page/natives.js";
import { namespaceOf, scrollLeftOf, scrollTopOf, scrollXOf, scrollYOf, documentOf, viewOf } from "../page/natives.js";
import { across, down, lengthsIn, pixels, plainRect, rect } from "./rect.js";

/** @import {Look} from "../sight/look.js" */
/** @import {Point, Rect} from "./rect.js" */

const AXES = { x: [1, 0, 0], y: [0, 1, 0], z: [0, 0, 1] };
const IDENTITY = new DOMMatrix();

/**
 * Maps points as a flat matrix does.
 * @type {(matrix: DOMMatrixReadOnly) => (point: Point) => Point}
 */
export function mapping({ a, b, c, d, e, f, m14, m24, m44 }) {
  return ({ x, y }) => {
    const depth = m14 * x + m24 * y + m44;
    return { x: (a * x + c * y + e) / depth, y: (b * x + d * y + f) / depth };
  };
}

/** @type {(matrix: DOMMatrixReadOnly, box: Rect) => Rect} */
function mappedBounds(matrix, { left, top, right, bottom }) {
  const corners = [left, right].flatMap((x) => [top, bottom].map((y) => ({ x, y }))).map(mapping(matrix));
  const [xs, ys] = [corners.map(({ x }) => x), corners.map(({ y }) => y)];
  return rect(min(...xs), min(...ys), max(...xs), max(...ys));
}

/** @param {DOMMatrixReadOnly} matrix */
export const keepsUpright = ({ b, c, m14, m24 }) => abs(b) + abs(c) < 1e-4 && !m14 && !m24;

export class Placement {
  /** @type {((point: Point) => Point) | undefined} */
  inverse;

  /**
   * @param {Rect} box the border box, in the element's own coordinates
   * @param {DOMMatrixReadOnly} matrix from those to the viewport's
   */
  constructor(box, matrix) {
    this.box = box;
    this.matrix = matrix;
    this.isUpright = keepsUpright(matrix);
  }

  /** @param {Point} point in the viewport */
  local(point) {
    return (this.inverse ??= mapping(this.matrix.inverse()))(point);
  }

  /** @param {Rect} box in the element's own coordinates */
  bounds(box) {
    return mappedBounds(this.matrix, box);
  }
}

/**
 * An element's `rotate`, `scale` and `transform` together, about its origin.
 * @param {Look} look
 */
export function ownTransform(look) {
  if (look.display === "contents" || (look.display === "inline" && !look.isPicture)) return IDENTITY;
  const [rotate, scale, transform] = [look.get("rotate"), look.get("scale"), look.get("transform")];
  let matrix = IDENTITY;
  if (rotate !== "none") {
    const parts = rotate.split(" ");
    const angle = parseFloat(`${parts.pop()}`);
    const [x, y, z] = parts.length > 1 ? parts.map(parseFloat) : AXES[/** @type {"z"} */ (parts[0] ?? "z")];
    matrix = matrix.rotateAxisAngle(x, y, z, angle);
  }
  if (scale !== "none") {
    const [x, y = x, z = 1] = scale.split(" ").map(parseFloat);
    matrix = matrix.scale(x, y, z);
  }
  return transform === "none" ? matrix : matrix.multiply(new DOMMatrix(transform));
}

/**
 * The same, with those of the ancestors whose three dimensions it shares.
 * @type {(look: Look) => DOMMatrixReadOnly}
 */
export const spatialTransform = (look) =>
  look.parent?.get("transform-style") === "preserve-3d"
    ? spatialTransform(look.parent).multiply(ownTransform(look))
    : ownTransform(look);

/**
 * How an element's content is turned and scaled in all.
 * @type {(look: Look | null) => DOMMatrixReadOnly}
 */
export function turnOf(look) {
  if (!look) return IDENTITY;
  if (look.turn) return look.turn;
  const [outer, own] = [turnOf(look.inTopLayer ? null : look.parent), ownTransform(look)];
  return (look.turn = own === IDENTITY ? outer : outer.multiply(new DOMMatrix([own.a, own.b, own.c, own.d, 0, 0])));
}

/** @type {(look: Look) => DOMMatrixReadOnly} */
function flatTransform(look) {
  const own = ownTransform(look);
  if (own === IDENTITY) return own;
  const [x, y] = look.get("transform-origin").split(" ").map(parseFloat);
  const { a, b, c, d, e, f, m14, m24, m44 } = IDENTITY.translate(x, y).multiply(own).translate(-x, -y);
  return new DOMMatrix([a, b, 0, m14, c, d, 0, m24, 0, 0, 1, 0, e, f, 0, m44]);
}

/**
 * The top, right, bottom and left of a border, a padding or a margin.
 * @type {(look: Look, property: string) => number[]}
 */
export function sidesOf(look, property) {
  const [top, right = top, bottom = top, left = right] = look.get(property).split(" ").map(parseFloat);
  return [top || 0, right || 0, bottom || 0, left || 0];
}

/** @type {(look: Look, box: Rect, property: string, sign?: number) => Rect} */
function inside(look, box, property, sign = 1) {
  const [top, right, bottom, left] = sidesOf(look, property).map((side) => sign * side);
  return rect(box.left + left, box.top + top, box.right - right, box.bottom - bottom);
}

/**
 * The box that `value` names, such as "content-box". If it names none, the border box.
 * @type {(look: Look, borderBox: Rect, value: string) => Rect}
 */
export function namedBox(look, borderBox, value) {
  if (value.includes("margin-box")) return inside(look, borderBox, "margin", -1);
  if (!/padding-box|(?:content|fill)-box/.test(value)) return borderBox;
  const padded = inside(look, borderBox, "border-width");
  return value.includes("padding-box") ? padded : inside(look, padded, "padding");
}

/**
 * The size of the border box before any transform.
 * @param {Look} look
 */
export function layoutBox(look) {
  const element = /** @type {HTMLElement} */ (look.element);
  if (!look.pseudo && namespaceOf(element)?.endsWith("html"))
    return rect(0, 0, offsetWidthOf(element), offsetHeightOf(element));
  const box = rect(0, 0, parseFloat(look.get("width")) || 0, parseFloat(look.get("height")) || 0);
  if (look.get("box-sizing") === "border-box") return box;
  const outer = inside(look, inside(look, box, "padding", -1), "border-width", -1);
  return rect(0, 0, across(outer), down(outer));
}

/**
 * A pseudo-element can't be measured, but one that is out of flow has its place and size resolved.
 * @param {Look} look
 */
function placePseudo(look) {
  const { container } = look;
  const box = layoutBox(look);
  let [x, y] = ["left", "top"].map(
    (side) => (parseFloat(look.get(side)) || 0) + (parseFloat(look.get("margin-" + side)) || 0),
  );
  const [alongX = "", alongY = ""] = lengthsIn(look.get("translate"));
  [x, y] = [x + pixels(alongX, box.right), y + pixels(alongY, box.bottom)];
  /** @type {DOMMatrixReadOnly} */
  let outer = IDENTITY;
  if (container) {
    const [top, , , left] = sidesOf(container, "border-width");
    const scrolled = container.depth > 1 ? [scrollLeftOf(container.element), scrollTopOf(container.element)] : [0, 0];
    outer = placementOf(container)?.matrix ?? IDENTITY.translate(container.box.left, container.box.top);
    [x, y] = [x + left - scrolled[0], y + top - scrolled[1]];
  } else if (look.position !== "fixed") {
    const view = /** @type {Window & typeof globalThis} */ (viewOf(/** @type {Document} */ (documentOf(look.element))));
    [x, y] = [x - scrollXOf(view), y - scrollYOf(view)];
  }
  return new Placement(box, outer.translate(x, y).multiply(flatTransform(look)));
}

/**
 * The transforms give its shape, and its bounds say where that lies. If they disagree, something else has moved it.
 * @param {Look} look
 */
function placeElement(look) {
  const { element, box } = look;
  if (/** @type {SVGElement} */ (element).ownerSVGElement || boxesOf(element).length !== 1) return null;
  const zoom = element.currentCSSZoom ?? 1;
  const outer = turnOf(look.inTopLayer ? null : look.parent);
  const matrix = outer.scale(zoom).multiply(flatTransform(look));
  let own = layoutBox(look);
  const slack = 1.5 * max(1, abs(matrix.a) + abs(matrix.c), abs(matrix.b) + abs(matrix.d));
  const expected = mappedBounds(matrix, own);
  if (!(abs(across(expected) - across(box)) < slack && abs(down(expected) - down(box)) < slack)) return null;
  // The layout's own size is rounded.
  if (keepsUpright(matrix) && matrix.a && matrix.d)
    own = rect(0, 0, across(box) / abs(matrix.a), down(box) / abs(matrix.d));
  const { left, top } = mappedBounds(matrix, own);
  return new Placement(own, IDENTITY.translate(box.left - left, box.top - top).multiply(matrix));
}

/**
 * Null for what is in several pieces, in a drawing, or under an ancestor's perspective.
 * @type {(look: Look) => Placement | null}
 */
export function placementOf(look) {
  if (look.placement !== undefined) return look.placement;
  return (look.placement = look.pseudo ? (look.outOfFlow ? placePseudo(look) : null) : placeElement(look));
}

/**
 * An inline element in several pieces is painted as one strip, which is then cut up.
 * @type {(look: Look) => {bounds: Rect, place: Placement}[]}
 */
export function piecesOf(look) {
  const isStrip = look.display === "inline" && !look.pseudo && turnOf(look).isIdentity;
  const flow = isStrip && ["direction", "writing-mode", "box-decoration-break", "zoom"].map((name) => look.get(name));
  if (`${flow}` !== "ltr,horizontal-tb,slice,1") return [];
  const pieces = [...boxesOf(look.element)].map(plainRect);
  const length = pieces.reduce((sum, piece) => sum + across(piece), 0);
  let start = 0;
  return pieces.map((bounds) => {
    const matrix = IDENTITY.translate(bounds.left - start, bounds.top);
    start += across(bounds);
    return { bounds, place: new Placement(rect(0, 0, length, down(bounds)), matrix) };
  });
}

/**
 * A clip shape on such an element is laid out on its first piece alone, which is empty if a block comes first.
 * @param {Look} look
 */
export function firstPieceOf(look) {
  const [first] = piecesOf(look);
  return first && new Placement(rect(0, 0, across(first.bounds), down(first.bounds)), first.place.matrix);
}

/**
 * The bounds of a part of an element, which `find` works out from the border box.
 * @type {(look: Look, find: (box: Rect) => Rect) => Rect}
 */
export function boundsOfPart(look, find) {
  const place = placementOf(look);
  if (!place) return find(look.box);
  const part = find(place.box);
  return across(part) > 0 && down(part) > 0 ? place.bounds(part) : rect(0, 0, 0, 0);
}
