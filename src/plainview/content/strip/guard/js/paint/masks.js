// How much of an element its mask lets through.

import { colorAt, colorsIn } from "../geometry/color.js";
import { findAll, max, min } from "../page/natives.js";
import { EVERY_CELL, pictureAt } from "./pictures.js";
import { itemsOf } from "../geometry/rect.js";
import { addressIn, layerPaint, setting } from "./tiles.js";

/** @import {Color} from "../geometry/color.js" */
/** @import {Look} from "../sight/look.js" */
/** @import {Stencil} from "../sight/stencils.js" */

/** @type {Record<string, (top: number, under: number) => number>} */
const COMPOSITES = {
  add: (top, under) => top + under - top * under,
  subtract: (top, under) => top * (1 - under),
  intersect: (top, under) => top * under,
  exclude: (top, under) => top + under - 2 * top * under,
};
/** @type {Record<string, string>} */
const OLD_COMPOSITES = { "source-over": "add", "source-out": "subtract", "source-in": "intersect", xor: "exclude" };

/** @type {(color: Color, byLuminance: boolean) => number} */
export const strengthOf = ([red, green, blue, alpha], byLuminance) =>
  alpha * (byLuminance ? max(red, green, blue) / 255 : 1);

/**
 * A gradient, or a picture that can be read.
 * @type {(look: Look, image: string) => import("./pictures.js").Picture | string | undefined}
 */
function maskSource(look, image) {
  const address = addressIn(image);
  if (!address) return image.includes("gradient(") ? image : undefined;
  // A mask is fetched with CORS, so asking for one from another origin would fetch it again.
  const isOwn = address.startsWith("data:") || (address.startsWith(origin + "/") && !address.includes("#"));
  const hasWords =
    isOwn && (look.element.textContent?.trim() || look.tag === "img" || findAll(look.element, "[alt]").length);
  const picture = hasWords ? pictureAt(address, look.element) : undefined;
  return picture?.pixels ? picture : undefined;
}

/**
 * The most that it lets through anywhere.
 * @type {(look: Look, mask: string) => number}
 */
export function maskStrength(look, mask) {
  const strengths = itemsOf(mask).flatMap((image, index) => {
    const source = maskSource(look, image);
    if (!source) return [1];
    const colors =
      typeof source === "string"
        ? colorsIn(source)
        : EVERY_CELL.map((cell) => colorAt(/** @type {Uint8ClampedArray} */ (source.pixels), cell));
    const byLuminance = setting(look, "mask-mode", index) === "luminance";
    return colors.map((color) => strengthOf(color, byLuminance));
  });
  return max(...strengths);
}

/**
 * What it lets through at each point, as a share of that most.
 * @type {(look: Look, place: import("../geometry/placement.js").Placement) => Stencil | undefined}
 */
export function maskStencil(look, place) {
  const layers = itemsOf(look.mask).map((image, index) => {
    const source = maskSource(look, image);
    const name = setting(look, "mask-composite", index);
    const byLuminance = setting(look, "mask-mode", index) === "luminance";
    const paint = source && layerPaint(look, "mask", index, source, place);
    return paint && { paint, byLuminance, composite: COMPOSITES[OLD_COMPOSITES[name] ?? name] };
  });
  if (!layers.every((layer) => layer && layer.composite)) return undefined;
  const most = maskStrength(look, look.mask) || 1;
  layers.reverse();
  return (point) => {
    const share = layers.reduce((under, layer, index) => {
      const { paint, byLuminance, composite } = /** @type {Exclude<typeof layer, undefined | "">} */ (layer);
      const top = strengthOf(/** @type {Color} */ (paint(point)), byLuminance);
      return index ? composite(top, under) : top;
    }, 0);
    return min(1, share / most);
  };
}
