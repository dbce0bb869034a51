// How much of what is under an element its own paint hides, at each point.

import { mixed } from "../sight/blending.js";
import { colorOf, standsOut } from "../geometry/color.js";
import { svgPaint } from "./gradients.js";
import { backgroundPaints, coatsOf } from "./layers.js";
import { SHAPES } from "../sight/look.js";
import { WeakMap, boxesOf, closest, min } from "../page/natives.js";
import { EVERY_CELL, pictureIn } from "./pictures.js";
import { keepsUpright, placementOf, turnOf } from "../geometry/placement.js";
import { holds, itemsOf, plainRect } from "../geometry/rect.js";
import { boxStencil, fillStencil } from "../sight/stencils.js";
import { contentPaint } from "./tiles.js";

/** @import {Look} from "../sight/look.js" */
/** @import {Paint} from "./tiles.js" */
/** @import {Stencil} from "../sight/stencils.js" */

// Each of these gives a lighter result for a lighter ground, so black and white stand for every text.
const ORDERED_BLENDS = /^(?:multiply|screen|darken|lighten|plus-lighter)$/;
const WITHOUT_ALPHA = /\.jpe?g(?:$|[?"])/i;

/** @type {WeakMap<Element, number>} how opaque each frame's own guard says that its background is */
export const frameGrounds = new WeakMap();

/**
 * Where in its bounds a painter paints, unless that is everywhere.
 * @type {(look: Look) => Stencil | undefined}
 */
export function extentOf(look) {
  if (look.halo) {
    const { host, part } = look.halo;
    const place = part && placementOf(host);
    return place ? (point) => +holds(part, place.local(point)) : undefined;
  }
  if (SHAPES.has(look.tag)) return fillStencil(look);
  const lines = look.display === "inline" && !look.pseudo ? [...boxesOf(look.element)].map(plainRect) : [];
  if (lines.length < 2) return boxStencil(look, "border-box");
  // One of the boxes may be that of a block inside it, where it paints nothing.
  const isSure = !look.element.firstElementChild && keepsUpright(turnOf(look));
  return (point) => (isSure ? +lines.some((line) => holds(line, point)) : NaN);
}

/**
 * A picture that can't be read is opaque if its format has no alpha.
 * @type {(paint: Paint, address?: string) => Stencil}
 */
const alphaOfPaint =
  (paint, address = "") =>
  (point) =>
    paint(point)?.[3] ?? +WITHOUT_ALPHA.test(address);

/** @type {(look: Look) => Stencil | number} */
function contentAlpha(look) {
  if (!/^(?:img|canvas|video)$/.test(look.tag)) return frameGrounds.get(look.element) ?? 0;
  const picture = pictureIn(look.element, look.tag);
  const paint = picture.width && contentPaint(look, picture);
  if (paint) return alphaOfPaint(paint, /** @type {HTMLImageElement} */ (look.element).currentSrc);
  const { pixels } = picture;
  const fills = pixels && /fill|cover/.test(look.get("object-fit"));
  return fills ? min(...EVERY_CELL.map((cell) => pixels[4 * cell + 3])) / 255 : 0;
}

/** @type {(look: Look) => (Stencil | number)[]} */
function imageAlphas(look) {
  if (look.image === "none") return [];
  const images = itemsOf(look.image);
  return backgroundPaints(look).map((paint, index) => {
    if (paint) return alphaOfPaint(paint, images[index]);
    // Its place is not known, so it is as clear as its clearest part.
    const coat = coatsOf(look)[images.length - 1 - index];
    return coat?.length ? min(...coat.map((color) => color[3])) : 0;
  });
}

/**
 * The alpha of each layer that it paints: a number if that is the same all over.
 * @type {(look: Look) => (Stencil | number)[]}
 */
export function alphasOf(look) {
  if (look.halo) return [look.halo.kind === "veil" ? 1 : colorOf(look.fill)[3]];
  if (SHAPES.has(look.tag)) {
    const fill = look.get("fill");
    const colors =
      fill !== "none" && !closest(look.element, "defs,symbol,mask,clipPath,pattern,marker") && svgPaint(look, fill);
    return colors ? [min(...colors.map((color) => color[3])) * +look.get("fill-opacity")] : [];
  }
  if (/text|border-area/.test(look.get("background-clip"))) return [];
  return [colorOf(look.fill)[3], ...imageAlphas(look), look.isPicture ? contentAlpha(look) : 0];
}

/**
 * Whether a blend mode and a colour give the same result over any text.
 * @type {(look: Look, mode: string) => boolean}
 */
export function blendsFlat(look, mode) {
  if (!ORDERED_BLENDS.test(mode) || look.image !== "none" || look.isPicture) return false;
  const [dark, light] = [0, 255].map((level) => mixed(mode, colorOf(look.fill, look.tint), [level, level, level, 1]));
  return !standsOut(dark, 1, light);
}
