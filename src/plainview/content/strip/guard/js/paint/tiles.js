// The colour that one layer of a background or a mask has at a point.

import { colorAt } from "../geometry/color.js";
import { gradientIn } from "./gradients.js";
import { floor, max, min } from "../page/natives.js";
import { GRID } from "./pictures.js";
import { namedBox, placementOf } from "../geometry/placement.js";
import { across, down, holds, itemsOf, lengthsIn, pixels, rect } from "../geometry/rect.js";

/** @import {Color} from "../geometry/color.js" */
/** @import {Look} from "../sight/look.js" */
/** @import {Picture} from "./pictures.js" */
/** @import {Point, Rect} from "../geometry/rect.js" */
/** @typedef {(point: Point) => Color | null} Paint null where there is a picture that can't be read */

export const NOTHING = [0, 0, 0, 0];

/** @param {string} image */
export function addressIn(image) {
  const chosen = (devicePixelRatio === 1 && /^image-set\((url\("[^"]*"\)) 1dppx[,)]/.exec(image)?.[1]) || image;
  return /^url\("(.*)"\)$/.exec(chosen)?.[1].replace(/\\(["\\])/g, "$1");
}

/** @type {(look: Look, name: string, index: number) => string} */
export function setting(look, name, index) {
  const items = itemsOf(look.get(name));
  return items[index % items.length];
}

/**
 * Where one copy lies, if that can be worked out.
 * @type {(area: Rect, size: string, position: string, picture?: Picture) => Rect | undefined}
 */
function tileIn(area, size, position, picture) {
  const [[first, second = "auto"], offsets] = [size, position].map(lengthsIn);
  if (offsets.length !== 2) return undefined;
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
  return rect(left, top, left + width, top + height);
}

/**
 * @param {Rect} tile
 * @param {string} repeat
 * @param {Picture | string} source a picture or a gradient
 * @returns {Paint | undefined}
 */
function tiled(tile, repeat, source) {
  const [width, height] = [across(tile), down(tile)];
  if (!(width > 0 && height > 0)) return () => NOTHING;
  /** @type {Paint | undefined} */
  const paint =
    typeof source === "string"
      ? gradientIn(source, rect(0, 0, width, height))
      : ({ x, y }) =>
          source.pixels && colorAt(source.pixels, floor((GRID * y) / height) * GRID + floor((GRID * x) / width));
  const [repeatsX, repeatsY] = [/^repeat(?:-x| |$)/.test(repeat), /^repeat-y|(?:^| )repeat$/.test(repeat)];
  if (!paint) return undefined;
  return (point) => {
    let [x, y] = [point.x - tile.left, point.y - tile.top];
    if (repeatsX) x -= width * floor(x / width);
    if (repeatsY) y -= height * floor(y / height);
    return x >= 0 && x < width && y >= 0 && y < height ? paint({ x, y }) : NOTHING;
  };
}

/**
 * For points in the viewport. Nothing is returned if the layer's place is not known.
 * @param {Look} look
 * @param {"background" | "mask"} kind
 * @param {number} index
 * @param {Picture | string} source a picture or a gradient
 * @param {import("../geometry/placement.js").Placement} [piece] of an inline element that has several
 * @returns {Paint | undefined}
 */
export function layerPaint(look, kind, index, source, piece) {
  // The body's background fills the page, unless the root has one.
  const fillsPage = kind === "background" && (!look.parent || (look.tag === "body" && !look.parent.ground));
  const holder = fillsPage ? (look.parent ?? look) : look;
  const place = piece ?? placementOf(holder);
  const [size, position, repeat, origin, clip] = ["size", "position", "repeat", "origin", "clip"].map((name) =>
    setting(look, `${kind}-${name}`, index),
  );
  if (!place || /round|space/.test(repeat)) return undefined;
  if (kind === "background" && setting(look, "background-attachment", index) !== "scroll") return undefined;
  const tile = tileIn(
    namedBox(holder, place.box, origin),
    size,
    position,
    typeof source === "string" ? undefined : source,
  );
  const paint = tile && tiled(tile, repeat, source);
  const limit = !fillsPage && clip !== "no-clip" && namedBox(look, place.box, clip);
  if (!paint) return undefined;
  return (point) => {
    const local = place.local(point);
    return limit && !holds(limit, local) ? NOTHING : paint(local);
  };
}

/**
 * The same for the picture that is an element's content.
 * @type {(look: Look, picture: Picture) => Paint | undefined}
 */
export function contentPaint(look, picture) {
  const [place, fit] = [placementOf(look), look.get("object-fit")];
  // Only an image says how large its picture is.
  if (!place || fit === "scale-down" || (fit !== "fill" && look.tag !== "img")) return undefined;
  const area = namedBox(look, place.box, "content-box");
  const size = fit === "fill" ? "100% 100%" : fit.replace("none", "auto");
  const tile = tileIn(area, size, look.get("object-position"), picture);
  const paint = tile && tiled(tile, "no-repeat", picture);
  return paint && ((point) => (holds(area, place.local(point)) ? paint(place.local(point)) : NOTHING));
}
