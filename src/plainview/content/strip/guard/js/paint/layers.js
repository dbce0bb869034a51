// The colours that an element's backgrounds and its picture have at some place.

import { CLEAR, colorAt, colorOf, colorsIn } from "../geometry/color.js";
import { Map, Set, css, findAll, floor, getAttribute, getComputedStyle } from "../page/natives.js";
import { EVERY_CELL, pictureAt, pictureIn } from "./pictures.js";
import { boundsOfPart, namedBox } from "../geometry/placement.js";
import { pointsIn } from "../geometry/points.js";
import { itemsOf } from "../geometry/rect.js";
import { NOTHING, addressIn, contentPaint, layerPaint, setting } from "./tiles.js";

/** @import {Color} from "../geometry/color.js" */
/** @import {Look} from "../sight/look.js" */
/** @import {Paint} from "./tiles.js" */
/** @import {Picture} from "./pictures.js" */
/** @import {Rect} from "../geometry/rect.js" */
/** @typedef {Color[] | null} Coat a layer's colours, perhaps translucent, or null if they are many or unknown */

const MAX_FLAT_COLORS = 12;
const MAX_SHAPES = 20;
const [PICTURE_POINTS, GRADIENT_POINTS] = [80, 12];
// A speck of another colour makes no text readable.
const MIN_POINTS = 3;
const PICTURE_NAME = /\.(?:png|jpe?g|gif|webp)(?:$|\?)/i;

/**
 * The bounds of an element's background.
 * @param {Look} look
 */
export function paintedBox(look) {
  const clip = look.halo ? "" : look.backgroundClip;
  const isInset = clip === "content-box" || clip === "padding-box";
  return isInset ? boundsOfPart(look, (box) => namedBox(look, box, clip)) : look.box;
}

/**
 * @param {Look} look
 * @param {number} count
 * @param {(index: number) => Color | null} sample
 * @param {number} least how often a colour has to come up
 * @returns {Coat}
 */
function commonColors(look, count, sample, least) {
  /** @type {Map<number, {color: Color, count: number}>} */
  const found = new Map();
  for (let index = 0; index < count; index++) {
    const color = sample(index);
    if (!color) return null;
    const key =
      color[3] && ((color[0] >> 3) << 15) + ((color[1] >> 3) << 10) + ((color[2] >> 3) << 5) + floor(color[3] * 31);
    const entry = found.get(key) ?? { color, count: 0 };
    entry.count++;
    if (found.set(key, entry).size > MAX_FLAT_COLORS) return null;
  }
  const common = [...found.values()].filter((entry) => entry.count >= least);
  return common.map(({ color }) =>
    look.tint ? colorOf(`rgba(${color.map((part, i) => (i < 3 ? floor(part) : part))})`, look.tint) : color,
  );
}

/** @type {(look: Look, paint: Paint, box: Rect, isPicture: boolean) => Coat} */
function colorsAround(look, paint, box, isPicture) {
  const pointOf = pointsIn(box);
  const [count, least] = isPicture ? [PICTURE_POINTS, MIN_POINTS] : [GRADIENT_POINTS, 1];
  return commonColors(look, count, (index) => paint(pointOf(index)), least);
}

/** @type {(look: Look, picture: Picture, hasGaps: boolean) => Coat} */
function colorsAnywhere(look, { pixels }, hasGaps) {
  const colors = pixels && commonColors(look, EVERY_CELL.length, (cell) => colorAt(pixels, cell), MIN_POINTS);
  return colors && hasGaps ? [...colors, NOTHING] : colors;
}

/**
 * Of each background image, from the top down, if its place is known.
 * @type {(look: Look) => (Paint | undefined)[]}
 */
export const backgroundPaints = (look) =>
  (look.backgrounds ??= itemsOf(look.image).map((image, index) => {
    const address = addressIn(image);
    const picture = address ? pictureAt(address, look.element) : undefined;
    return image === "none" || picture?.width === 0
      ? () => NOTHING
      : layerPaint(look, "background", index, picture ?? image);
  }));

/** @type {(look: Look, image: string, index: number, box?: Rect) => Coat} */
function backgroundCoat(look, image, index, box) {
  const address = addressIn(image);
  if (!address && !/^[\w-]*gradient\(/.test(image)) return image === "none" ? [NOTHING] : null;
  const picture = address ? pictureAt(address, look.element) : undefined;
  if (picture?.width === 0) return [NOTHING];
  const paint = box && backgroundPaints(look)[index];
  if (paint) return colorsAround(look, paint, box, Boolean(picture));
  const size = setting(look, "background-size", index);
  const fills = size === "cover" || size === "100% 100%" || (size === "auto" && !picture);
  const hasGaps = !fills && (setting(look, "background-repeat", index) !== "repeat" || /\b0/.test(size));
  if (picture) return colorsAnywhere(look, picture, hasGaps);
  return [...colorsIn(image, look.tint), ...(hasGaps ? [NOTHING] : [])];
}

/**
 * A simple drawing may have the colour of any of its shapes anywhere.
 * @param {Look} look
 */
function drawingCoat(look) {
  const shapes = findAll(look.element, "*");
  if (shapes.length > MAX_SHAPES || findAll(look.element, "use,image,filter").length) return null;
  const paints = shapes
    .map((shape) => getComputedStyle(shape))
    .map((style) => css(style, "fill") + css(style, "stroke"));
  return `${paints}`.includes("url(") ? null : [NOTHING, ...colorsIn([...new Set(paints)].join(), look.tint)];
}

/**
 * Of a picture that may lie anywhere in its element.
 * @type {(look: Look, address?: string) => Coat}
 */
const looseCoat = (look, address) => (address ? colorsAnywhere(look, pictureAt(address, look.element), true) : null);

/** @param {Look} look */
export const borderImageCoat = (look) => looseCoat(look, addressIn(look.get("border-image-source")));

/**
 * A player, a frame or an object that has nothing to show, or only a picture.
 * @param {Look} look
 */
function embeddedCoat(look) {
  const element = /** @type {any} */ (look.element);
  if (look.tag === "image") return looseCoat(look, URL.parse(element.href.baseVal, element.baseURI)?.href);
  if (look.tag === "object") return PICTURE_NAME.test(element.data) ? looseCoat(look, element.data) : null;
  if (look.tag === "video") {
    if (element.currentSrc || element.srcObject || element.controls) return null;
    return getAttribute(element, "poster") ? looseCoat(look, element.poster) : [NOTHING];
  }
  const inner = look.tag === "iframe" && element.contentDocument?.documentElement;
  return inner && inner.outerHTML === "<html><head></head><body></body></html>" ? [NOTHING] : null;
}

/** @type {(look: Look, box?: Rect) => Coat} */
function contentCoat(look, box) {
  if (look.tag === "svg") return findAll(look.element, "text").length ? [NOTHING] : drawingCoat(look);
  if (look.tag !== "img" && look.tag !== "canvas") return embeddedCoat(look);
  const picture = pictureIn(look.element, look.tag);
  if (!picture.pixels) return null;
  const paint = box && picture.width && contentPaint(look, picture);
  if (paint) return colorsAround(look, paint, box, true);
  return colorsAnywhere(look, picture, !/fill|cover/.test(look.get("object-fit")));
}

/**
 * All that an element paints over its background colour, from the bottom up.
 * @param {Look} look
 * @param {Rect} [box] the place in question, unless it may come to lie anywhere on the element
 * @returns {Coat[]}
 */
export function coatsOf(look, box) {
  const images = look.image === "none" ? [] : itemsOf(look.image);
  const hasLayers = images.length > 1 || look.fill !== CLEAR;
  if (
    hasLayers &&
    look.image.includes("url(") &&
    /[^ ,]/.test(look.get("background-blend-mode").replaceAll("normal", ""))
  )
    return [null];
  const coats = images.map((image, index) => backgroundCoat(look, image, index, box)).reverse();
  return look.isPicture ? [...coats, contentCoat(look, box)] : coats;
}
