// The colours that an element's backgrounds, its picture and its mask have at some place.

import { CLEAR, colorAt, colorOf, colorsIn } from "../geometry/color.js";
import { gradientColors } from "./gradients.js";
import { Map, Set, css, findAll, floor, getAttribute, getComputedStyle, max, min } from "../page/natives.js";
import { GRID, pictureAt, pictureIn } from "./pictures.js";
import { across, down, pixels, rect } from "../geometry/rect.js";

/** @import {Color} from "../geometry/color.js" */
/** @import {Look} from "../sight/look.js" */
/** @import {Picture} from "./pictures.js" */
/** @import {Rect} from "../geometry/rect.js" */
/** @typedef {Color[] | null} Coat a layer's colours, perhaps translucent, or null if they are many or unknown */
/** @typedef {{place: Rect, repeatsX: boolean, repeatsY: boolean}} Tile */

const NOTHING = [0, 0, 0, 0];
const MAX_FLAT_COLORS = 12;
const MAX_SHAPES = 20;
const [COLUMNS, ROWS] = [16, 5];
// A speck of another colour makes no text readable.
const MIN_POINTS = 3;
const LIST_PART = /"[^"\\]*(?:\\.[^"\\]*)*"|[(),]/g;
const PICTURE_NAME = /\.(?:png|jpe?g|gif|webp)(?:$|\?)/i;
const FLIPPED = /-.* (?:none|matrix)|matrix(?!\(1, 0, 0, 1,)/;
const SIZE_PART = /calc\([^)]*\)|\S+/g;

/** @param {string} list of values, parted by commas outside brackets */
function itemsOf(list) {
  const items = [];
  let [depth, start] = [0, 0];
  for (const { 0: part, index } of list.matchAll(LIST_PART)) {
    depth += part === "(" ? 1 : part === ")" ? -1 : 0;
    if (part !== "," || depth) continue;
    items.push(list.slice(start, index).trim());
    start = index + 1;
  }
  return [...items, list.slice(start).trim()];
}

/** @param {string} image */
function addressIn(image) {
  const chosen = (devicePixelRatio === 1 && /^image-set\((url\("[^"]*"\)) 1dppx[,)]/.exec(image)?.[1]) || image;
  return /^url\("(.*)"\)$/.exec(chosen)?.[1].replace(/\\(["\\])/g, "$1");
}

/** @type {(look: Look, name: string, index: number) => string} */
function setting(look, name, index) {
  const items = itemsOf(look.get(name));
  return items[index % items.length];
}

/**
 * Where one copy of a background lies, if that can be worked out.
 * @type {(look: Look, index: number, picture?: Picture) => Tile | undefined}
 */
function tileOf(look, index, picture) {
  // The body's background fills the page, unless the root has one.
  const area = look.tag === "body" && !look.parent?.ground ? (look.parent ?? look).box : look.box;
  const [size, position, repeat, attachment] = ["size", "position", "repeat", "attachment"].map((name) =>
    setting(look, "background-" + name, index),
  );
  const isScaled = Math.abs(/** @type {HTMLElement} */ (look.element).offsetWidth - across(look.box)) > 1;
  const isTurned = look.get("rotate") !== "none" || `${look.get("scale")} ${look.get("transform")}`.match(FLIPPED);
  if (look.pseudo || look.display === "inline" || isScaled || isTurned || attachment !== "scroll") return undefined;
  const [[first, second = "auto"], offsets] = [size, position].map((value) => value.match(SIZE_PART) ?? [""]);
  if (offsets.length !== 2 || /round|space/.test(repeat)) return undefined;
  const { width: naturalX, height: naturalY } = picture ?? { width: across(area), height: down(area) };
  // These are the sizes that a drawing with none of its own reports.
  if (picture && size === "auto" && (naturalX === 300 || naturalY === 150)) return undefined;
  let [scaleX, scaleY] = [pixels(first, across(area)) / naturalX, pixels(second, down(area)) / naturalY];
  if (/^co/.test(size))
    scaleX = scaleY = (size === "cover" ? max : min)(across(area) / naturalX, down(area) / naturalY);
  else if (first === "auto") scaleX = picture && second !== "auto" ? scaleY : 1;
  if (second === "auto") scaleY = picture ? scaleX : 1;
  const [width, height] = [naturalX * scaleX, naturalY * scaleY];
  const left = area.left + pixels(offsets[0], across(area) - width);
  const top = area.top + pixels(offsets[1], down(area) - height);
  const place = rect(left, top, left + width, top + height);
  return { place, repeatsX: /^repeat(?:-x| |$)/.test(repeat), repeatsY: /^repeat-y|(?:^| )repeat$/.test(repeat) };
}

/**
 * The cell of the picture's grid at each of many points of `box`, or -1 where the picture is not.
 * @type {(tile: Tile, box: Rect) => number[]}
 */
function cellsAt({ place, repeatsX, repeatsY }, box) {
  /** @type {(share: number, repeats: boolean) => number} */
  const cell = (share, repeats) => floor(GRID * (repeats ? share - floor(share) : share));
  const cells = [];
  for (let point = 0; point < COLUMNS * ROWS; point++) {
    // Each point has a column of its own, so that a pattern can't fall between them.
    const x = box.left + (across(box) * (point + 0.5)) / (COLUMNS * ROWS);
    const y = box.top + (down(box) * ((point % ROWS) + 0.5)) / ROWS;
    const [column, row] = [
      cell((x - place.left) / across(place), repeatsX),
      cell((y - place.top) / down(place), repeatsY),
    ];
    cells.push(column >= 0 && column < GRID && row >= 0 && row < GRID ? row * GRID + column : -1);
  }
  return cells;
}

const EVERY_CELL = Array.from({ length: GRID * GRID }, (_, cell) => cell);

/** @type {(picture: Picture, cells: number[], look: Look) => Coat} */
function colorsOfCells(picture, cells, look) {
  /** @type {Map<number, {color: Color, count: number}>} */
  const found = new Map();
  for (const cell of cells) {
    const color = cell < 0 ? NOTHING : picture.pixels && colorAt(picture.pixels, cell);
    if (!color) return null;
    const key =
      color[3] && ((color[0] >> 3) << 15) + ((color[1] >> 3) << 10) + ((color[2] >> 3) << 5) + floor(color[3] * 31);
    const entry = found.get(key) ?? { color, count: 0 };
    entry.count++;
    if (found.set(key, entry).size > MAX_FLAT_COLORS) return null;
  }
  const common = [...found.values()].filter(({ count }) => count >= MIN_POINTS);
  return common.map(({ color }) => (look.tint ? colorOf(`rgba(${color})`, look.tint) : color));
}

/** @type {(look: Look, image: string, index: number, box?: Rect) => Coat} */
function backgroundCoat(look, image, index, box) {
  const address = addressIn(image);
  if (!address && !/^[\w-]*gradient\(/.test(image)) return image === "none" ? [NOTHING] : null;
  const picture = address ? pictureAt(address, look.element) : undefined;
  if (picture?.width === 0) return [NOTHING];
  const size = setting(look, "background-size", index);
  const tile = box && tileOf(look, index, picture);
  if (!picture && size === "auto")
    return tile &&
      !look.get("border-width").match(/\d\dpx/) &&
      setting(look, "background-origin", index) !== "content-box"
      ? gradientColors(image, look.tint, tile.place, box)
      : colorsIn(image, look.tint);
  const cells = tile && cellsAt(tile, box);
  const hasGaps = cells
    ? cells.includes(-1)
    : size !== "cover" && setting(look, "background-repeat", index) !== "repeat";
  if (picture) return colorsOfCells(picture, cells ?? (hasGaps ? [...EVERY_CELL, -1, -1, -1] : EVERY_CELL), look);
  const isAbsent = cells && cells.filter((cell) => cell >= 0).length < MIN_POINTS;
  return [...(isAbsent ? [] : colorsIn(image, look.tint)), ...(hasGaps ? [NOTHING] : [])];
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
const looseCoat = (look, address) =>
  address ? colorsOfCells(pictureAt(address, look.element), [...EVERY_CELL, -1, -1, -1], look) : null;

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
  const fit = look.get("object-fit");
  if (box && fit === "fill")
    return colorsOfCells(picture, cellsAt({ place: look.box, repeatsX: false, repeatsY: false }, box), look);
  return colorsOfCells(picture, /fill|cover/.test(fit) ? EVERY_CELL : [...EVERY_CELL, -1, -1, -1], look);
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

/**
 * Whether a picture leaves nothing of what is under it. One that can't be read does if its format has no alpha.
 * @param {Look} look
 */
export function hasOpaquePicture(look) {
  /** @type {(picture: Picture, url?: string) => boolean} */
  const isSolid = ({ pixels }, url = "") =>
    pixels ? EVERY_CELL.every((cell) => pixels[4 * cell + 3] > 240) : /\.jpe?g(?:$|\?)/i.test(url);
  if (/^(?:img|canvas|video)$/.test(look.tag) && /fill|cover/.test(look.get("object-fit")))
    return isSolid(pictureIn(look.element, look.tag), /** @type {HTMLImageElement} */ (look.element).currentSrc);
  return itemsOf(look.image).some((image, index) => {
    const address = addressIn(image);
    const size = setting(look, "background-size", index);
    const fills =
      /^cover$|^100% 100%$/.test(size) || (setting(look, "background-repeat", index) === "repeat" && !/\b0/.test(size));
    return address && fills && isSolid(pictureAt(address, look.element), address);
  });
}

/**
 * The most that a mask lets through.
 * @type {(look: Look, mask: string) => number}
 */
export function maskStrength(look, mask) {
  const byLuminance = look.get("mask-mode") === "luminance";
  /** @param {Color} color */
  const strength = ([red, green, blue, alpha]) => alpha * (byLuminance ? max(red, green, blue) / 255 : 1);
  const strengths = itemsOf(mask).flatMap((image) => {
    const address = addressIn(image);
    if (!address) return image.includes("gradient(") ? colorsIn(image).map(strength) : [1];
    // A mask is fetched with CORS, so asking for one from another origin would fetch it again.
    const isOwn = address.startsWith("data:") || (address.startsWith(origin + "/") && !address.includes("#"));
    const hasWords =
      isOwn && (look.element.textContent?.trim() || look.tag === "img" || findAll(look.element, "[alt]").length);
    const pixels = hasWords && pictureAt(address, look.element).pixels;
    return pixels ? EVERY_CELL.map((cell) => strength(colorAt(pixels, cell))) : [1];
  });
  return max(...strengths);
}
