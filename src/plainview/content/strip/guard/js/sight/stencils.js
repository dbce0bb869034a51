// What a rectangle can't say of a box or a clip: how much is left at each point by a turn, a shape or a mask.

import { maskStencil } from "../paint/masks.js";
import { abs, min } from "../page/natives.js";
import { firstPieceOf, layoutBox, mapping, namedBox, piecesOf, placementOf } from "../geometry/placement.js";
import { across, down, holds, lengthsIn, pixels } from "../geometry/rect.js";
import { referencedStencil } from "./references.js";
import { basicShape, roundBox } from "../geometry/shapes.js";

/** @import {Look} from "./look.js" */
/** @import {Point} from "../geometry/rect.js" */
/** @typedef {(point: Point) => number} Stencil from 0 to 1 at a point in the viewport, or NaN if that is not known */

// A smaller corner cuts off no more than a letter.
const MIN_CORNER = 24;
// And a smaller one than this leaves no room for words beside it.
const MIN_OVAL_CORNER = 100;

/** @type {Stencil} */
const UNKNOWN_STENCIL = () => NaN;

/**
 * Makes a stencil only once it is asked about a point.
 * @type {(make: () => Stencil | undefined) => Stencil}
 */
function whenAsked(make) {
  /** @type {Stencil | undefined} */
  let stencil;
  return (point) => (stencil ??= make() ?? UNKNOWN_STENCIL)(point);
}

/** @type {(look: Look, least?: number) => boolean} */
export function hasLargeCorners(look, least = MIN_CORNER) {
  const side = min(across(look.box), down(look.box));
  if (side < 2 * least) return false;
  return lengthsIn(look.get("border-radius")).some((radius) => pixels(radius, side) >= least);
}

/** @param {Look} look */
export const isOval = (look) => (look.knownToBeOval ??= hasLargeCorners(look, MIN_OVAL_CORNER));

/**
 * Whether a transform or a zoom has changed its size. This needs no look at its ancestors.
 * @param {Look} look
 */
export function isResized(look) {
  const own = layoutBox(look);
  return abs(own.right - across(look.box)) >= 1 || abs(own.bottom - down(look.box)) >= 1;
}

/**
 * Of an element's box, unless that fills its bounds.
 * @param {Look} look
 * @param {string} name says which of its boxes
 * @returns {Stencil | undefined}
 */
export function boxStencil(look, name) {
  const isRound = hasLargeCorners(look);
  if (!isRound && (!isResized(look) || placementOf(look)?.isUpright)) return undefined;
  return whenAsked(() => {
    const place = placementOf(look);
    if (!place) return undefined;
    const box = namedBox(look, place.box, name);
    const isInCorners = isRound ? roundBox(place.box, look.get("border-radius")) : () => true;
    return (point) => +(holds(box, place.local(point)) && isInCorners(place.local(point)));
  });
}

/** @type {(look: Look, path: string) => Stencil} */
export const clipPathStencil = (look, path) =>
  whenAsked(() => {
    const place = placementOf(look) ?? firstPieceOf(look);
    if (!place) return undefined;
    if (path.startsWith("url")) return referencedStencil(look.element, path, "clipPath", place);
    const isInside = basicShape(path, namedBox(look, place.box, path)).holds;
    return isInside && ((point) => +isInside(place.local(point)));
  });

/** @type {(look: Look) => Stencil} */
export const stencilOfMask = (look) =>
  whenAsked(() => {
    const whole = placementOf(look);
    if (look.mask.startsWith('url("#'))
      return whole ? referencedStencil(look.element, look.mask, "mask", whole) : undefined;
    if (whole) return maskStencil(look, whole);
    const pieces = piecesOf(look).map(({ bounds, place }) => ({
      bounds,
      stencil: whenAsked(() => maskStencil(look, place)),
    }));
    return (point) => pieces.find(({ bounds }) => holds(bounds, point))?.stencil(point) ?? NaN;
  });

/**
 * Of the inside of an SVG shape.
 * @type {(look: Look) => Stencil}
 */
export const fillStencil = (look) =>
  whenAsked(() => {
    const shape = /** @type {SVGGeometryElement} */ (look.element);
    const matrix = look.tag !== "use" && shape.getScreenCTM?.();
    if (!matrix) return undefined;
    const local = mapping(DOMMatrix.fromMatrix(matrix).inverse());
    return (point) => {
      const { x, y } = local(point);
      return +(Number.isFinite(x + y) && shape.isPointInFill({ x, y }));
    };
  });
