// The pixels of pictures, as far as the browser lets a page read them.

import { pixelsOf } from "../geometry/color.js";
import { Image, Map, Set, WeakMap, WeakSet, listen, now } from "../page/natives.js";
import { after, patch } from "../page/patch.js";
import { askProxy } from "../report/proxy.js";

/** @import {Realm} from "../page/patch.js" */
/**
 * One that has failed, or has yet to load, has no size and paints nothing.
 * @typedef {{width: number, height: number, pixels: Uint8ClampedArray | null}} Picture its pixels are null if unknown
 */

export const GRID = 48;
export const EVERY_CELL = Array.from({ length: GRID * GRID }, (_, cell) => cell);
const Pixels = Uint8ClampedArray;
const MAX_PICTURES = 500;
const CANVAS_HOLDS_MS = 1000;
/** @type {Picture} */
const ABSENT = { width: 0, height: 0, pixels: new Uint8ClampedArray(4 * GRID * GRID) };

/** @type {Map<string, Picture>} */
const pictures = new Map();
/** @type {Map<string, Set<Element>>} the elements that wait for each picture */
const loading = new Map();
/** @type {WeakMap<Element, {picture: Picture, time: number}>} */
const canvases = new WeakMap();
/** @type {WeakSet<Element>} canvases that read back as blank, whatever they show */
const accelerated = new WeakSet();
/** @type {(element: Element) => void} */
let onReady;

/** @type {(realm: Realm, listener: (element: Element) => void) => void} */
export function followPictures(realm, listener) {
  onReady = listener;
  const handedOver = after((canvas, result) => result && !("fillText" in result) && accelerated.add(canvas));
  patch(realm.HTMLCanvasElement.prototype, "getContext transferControlToOffscreen", "value", handedOver);
}

/** @param {CanvasImageSource} source */
function sample(source) {
  try {
    return pixelsOf(GRID, (context) => {
      context.imageSmoothingQuality = "high";
      context.drawImage(source, 0, 0, GRID, GRID);
    });
  } catch {
    // It comes from another origin.
    return null;
  }
}

/**
 * The proxy has seen a picture from another origin, and says its colour if it has only one.
 * @type {(url: string, picture: Picture, users: Iterable<Element>) => void}
 */
function askForColor(url, picture, users) {
  askProxy("picture", { address: url }, (color) => {
    if (!color) return;
    const pixels = new Pixels(4 * GRID * GRID);
    for (let i = 0; i < 4 * GRID * GRID; i++) pixels[i] = color[i % 4];
    picture.pixels = pixels;
    for (const user of users) onReady(user);
  });
}

/** @type {(url: string, image: HTMLImageElement, users: Iterable<Element>) => Picture} */
function remember(url, image, users) {
  const { naturalWidth: width, naturalHeight: height } = image;
  const mayRead = !url.startsWith("http") || url.startsWith(origin + "/") || image.crossOrigin !== null;
  const picture = width ? { width, height, pixels: mayRead ? sample(image) : null } : ABSENT;
  if (!picture.pixels && url.startsWith("http")) askForColor(url, picture, users);
  if (pictures.size > MAX_PICTURES) pictures.clear();
  pictures.set(url, picture);
  return picture;
}

/**
 * A picture that a style names. The browser has it, or is fetching it, already.
 * @type {(url: string, user: Element) => Picture}
 */
export function pictureAt(url, user) {
  const known = pictures.get(url);
  if (known) return known;
  if (loading.get(url)?.add(user)) return ABSENT;
  const image = new Image();
  image.src = url;
  if (image.complete) return remember(url, image, [user]);
  const users = new Set([user]);
  loading.set(url, users);
  const settle = () => {
    remember(url, image, users);
    loading.delete(url);
    users.forEach(onReady);
  };
  for (const type of ["load", "error"]) listen(image, type, settle);
  return ABSENT;
}

/**
 * What an img, a canvas or a video shows.
 * @type {(element: Element, tag: string) => Picture}
 */
export function pictureIn(element, tag) {
  if (tag === "img") {
    const image = /** @type {HTMLImageElement} */ (element);
    if (!image.naturalWidth) return ABSENT;
    if (!image.complete) return { width: image.naturalWidth, height: image.naturalHeight, pixels: null };
    return pictures.get(image.currentSrc) ?? remember(image.currentSrc, image, [image]);
  }
  let known = canvases.get(element);
  if (!known || now() - known.time > CANVAS_HOLDS_MS) {
    const pixels = accelerated.has(element) ? null : sample(/** @type {HTMLCanvasElement} */ (element));
    canvases.set(element, (known = { picture: { width: GRID, height: GRID, pixels }, time: now() }));
  }
  return known.picture;
}
