// Whether opaque boxes are painted over all of a text.

import { clipsOf, reach, scrollerOf } from "./clip.js";
import { colorOf, colorsIn, pixelOf } from "./color.js";
import { Map, WeakMap, boxesOf, getAttribute, max, min, parseFloat, textOf } from "./natives.js";
import { across, down, overlaps, shrink, subtract } from "./rect.js";
import { settings, withoutMarks } from "./settings.js";
import { boxOrder, compareOrder, contentOrder } from "./stacking.js";

/** @import {Look} from "./look.js" */
/** @import {Rect} from "./rect.js" */
/** @import {Scene} from "./scene.js" */

const OPAQUE = 0.94;
const UPRIGHT = /^none$|^matrix\([^,]+, 0, 0, /;

/** @type {WeakMap<Element, {source: string, opaque: boolean}>} */
const sampledImages = new WeakMap();

/** @param {CanvasImageSource} picture */
function drawsOpaque(picture) {
  try {
    return (
      pixelOf((context) => {
        context.imageSmoothingQuality = "high";
        context.drawImage(picture, 0, 0, 1, 1);
      })[3] > 0.99
    );
  } catch {
    // A picture from another origin can't be read.
    return false;
  }
}

/** @param {Look} look */
function isOpaquePicture(look) {
  if (!/^(?:img|canvas|video)$/.test(look.tag) || !/fill|cover/.test(look.get("object-fit"))) return false;
  const image = /** @type {HTMLImageElement} */ (look.element);
  if (look.tag !== "img") return drawsOpaque(image);
  if (!image.complete || !image.naturalWidth) return false;
  let sample = sampledImages.get(image);
  if (sample?.source !== image.currentSrc) {
    sample = { source: image.currentSrc, opaque: /\.jpe?g(?:$|\?)/i.test(image.currentSrc) || drawsOpaque(image) };
    sampledImages.set(image, sample);
  }
  return sample.opaque;
}

/** @param {Look} look */
function isOpaque(look) {
  if (look.opacity < OPAQUE || look.blur) return false;
  if (look.tag === "rect") {
    const fill = look.get("fill");
    return fill.startsWith("rgb") && colorOf(fill)[3] * +look.get("fill-opacity") * look.opacity >= OPAQUE;
  }
  if (colorOf(look.fill)[3] * look.opacity >= OPAQUE)
    return /^(?:border|padding)-box$/.test(look.get("background-clip"));
  if (look.image.includes("gradient(") && !look.image.includes("url(") && look.get("background-size") === "auto") {
    return look.get("background-clip") !== "text" && colorsIn(look.image).every((color) => color[3] >= OPAQUE);
  }
  return isOpaquePicture(look);
}

/**
 * Whether the element fills its bounding box, and is not a warning of plainview's.
 * @param {Look} painter
 */
function fillsItsBox(painter) {
  if (painter.get("visibility") !== "visible" || painter.card) return false;
  if (painter.pseudo && !/^none$|^matrix\(1, 0, 0, 1, 0, 0\)$/.test(painter.get("transform"))) return false;
  if (painter.display === "inline" && boxesOf(painter.element).length > 1) return false;
  for (let look = /** @type {Look | null} */ (painter); look; look = look.parent) {
    if (!UPRIGHT.test(look.get("transform")) || look.get("mix-blend-mode") !== "normal") return false;
    if (["rotate", "clip-path", "mask-image"].some((property) => look?.get(property) !== "none")) return false;
    if (look.deferred && !look.element.checkVisibility()) return false;
    if (getAttribute(look.element, settings.markAttribute) === null) continue;
    const text = textOf(look.element) ?? "";
    if (withoutMarks(text) !== text) return false;
  }
  return true;
}

/** @param {Look} look */
function withoutCorners(look) {
  const { box } = look;
  const radii = look.get("border-radius").split(/[ /]+/);
  const side = min(across(box), down(box));
  const radius = max(...radii.map((value) => parseFloat(value) * (value.endsWith("%") ? side / 100 : 1)));
  const inset = min(radius || 0, side / 2) * 0.3;
  return shrink(box, inset, inset);
}

/** @type {(look: Look, other: Look) => boolean} */
function sticksApart(look, other) {
  for (let outer = /** @type {Look | null} */ (look); outer && !other.isWithin(outer); outer = outer.parent) {
    if (outer.position === "sticky") return true;
  }
  return false;
}

/**
 * Text that a person can scroll out from under a fixed bar is not covered.
 * @param {Node} node
 * @param {Look} look the element that `node` is rendered in
 * @param {Rect} box
 * @param {Look[]} others painters that may lie over it
 * @param {Scene} scene
 */
export function isCovered(node, look, box, others, scene) {
  const clips = clipsOf(look, scene);
  /** @type {Map<unknown, Rect[]>} what still shows, for each scroller that covers sit in */
  const showing = new Map();
  for (const painter of others) {
    if (!painter.parent || !isOpaque(painter)) continue;
    if (painter.pseudo === "::backdrop" && contentOrder(look, node)[0].level === Infinity) continue;
    const painterClips = clipsOf(painter, scene).filter((clip) => clip.owner !== painter || !clip.byOverflow);
    const scroller = scrollerOf(painterClips);
    if (scroller && !clips.includes(scroller)) continue;
    const parts = showing.get(scroller) ?? [reach(box, clips, scroller)];
    if (!parts.some((part) => overlaps(part, painter.box))) continue;
    if (compareOrder(boxOrder(painter), contentOrder(look, node)) < 0 || !fillsItsBox(painter)) continue;
    if (sticksApart(painter, look) || sticksApart(look, painter)) continue;
    const hole = reach(withoutCorners(painter), painterClips, scroller);
    const left = parts.flatMap((part) => subtract(part, hole));
    if (!left.length) return true;
    showing.set(scroller, left);
  }
  return false;
}
