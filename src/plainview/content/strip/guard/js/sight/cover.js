// Whether opaque boxes are painted over all of a text.

import { clipsOf, reach, scrollerOf } from "./clip.js";
import { colorOf, colorsIn } from "../geometry/color.js";
import { hasOpaquePicture } from "../paint/layers.js";
import { OPAQUE } from "./look.js";
import { Map, abs, boxesOf, max, min, parseFloat } from "../page/natives.js";
import { across, down, overlaps, shrink, subtract } from "../geometry/rect.js";
import { boxOrder, compareOrder, contentOrder } from "./stacking.js";

/** @import {Look} from "./look.js" */
/** @import {Rect} from "../geometry/rect.js" */
/** @import {Scene} from "./scene.js" */

const MAX_TILT = 0.1;

/** @type {(painter: Look, text: Look) => Look | null} */
function sharedAncestor(painter, text) {
  let outer = /** @type {Look | null} */ (painter.halo?.host ?? painter);
  while (outer && !text.isWithin(outer)) outer = outer.parent;
  return outer;
}

/**
 * What fades or blurs a cover and the text together uncovers nothing.
 * @type {(look: Look, shared: Look | null) => boolean}
 */
function isOpaque(look, shared) {
  const opacity = look.opacity / (shared?.opacity || 1);
  if (opacity < OPAQUE || look.blur > (shared?.blur ?? 0)) return false;
  if (look.halo) return look.halo.kind === "veil" || colorOf(look.fill)[3] * opacity >= OPAQUE;
  if (look.tag === "rect") {
    const fill = look.get("fill");
    return fill.startsWith("rgb") && colorOf(fill)[3] * +look.get("fill-opacity") * opacity >= OPAQUE;
  }
  if (!/^(?:border|padding)-box/.test(look.get("background-clip"))) return false;
  if (colorOf(look.fill)[3] * opacity >= OPAQUE) return true;
  if (look.image.includes("gradient(") && !look.image.includes("url(") && look.get("background-size") === "auto")
    return colorsIn(look.image).every((color) => color[3] >= OPAQUE);
  return hasOpaquePicture(look);
}

/**
 * How far an element's edges are from upright, as a slope.
 * @param {Look} painter
 */
function tiltOf(painter) {
  let tilt = 0;
  for (let look = /** @type {Look | null} */ (painter); look; look = look.parent) {
    const [transform, rotate] = [look.get("transform"), look.get("rotate")];
    if (transform.startsWith("matrix3d") || rotate.includes(" ")) return Infinity;
    if (rotate !== "none") tilt += abs(Math.tan((parseFloat(rotate) * Math.PI) / 180));
    if (transform === "none") continue;
    const { a, b, c, d } = new DOMMatrix(transform);
    tilt += max(abs(b / a), abs(c / d));
  }
  return tilt;
}

/**
 * Whether the element fills its bounding box.
 * @type {(painter: Look, shared: Look | null) => boolean}
 */
function fillsItsBox(painter, shared) {
  if (painter.get("visibility") !== "visible" || painter.card !== (shared?.card ?? null)) return false;
  if (painter.pseudo && !/^none$|^matrix\(1, 0, 0, 1, 0, 0\)$/.test(painter.get("transform"))) return false;
  if (painter.display === "inline" && boxesOf(painter.element).length > 1) return false;
  for (let look = /** @type {Look | null} */ (painter); look; look = look.parent) {
    if (look.depth <= (shared?.depth ?? -1)) continue;
    if (look.get("mix-blend-mode") !== "normal") return false;
    if (look.get("mask-image") !== "none" || !/^none$|^inset\([^r]*\)$/.test(look.get("clip-path"))) return false;
    if (look.deferred && !look.element.checkVisibility()) return false;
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
    if (!painter.parent) continue;
    if (painter.pseudo === "::backdrop" && contentOrder(look, node)[0].level === Infinity) continue;
    const painterClips = clipsOf(painter, scene).filter((clip) => clip.owner !== painter || !clip.byOverflow);
    const scroller = scrollerOf(painterClips);
    if (scroller && !clips.includes(scroller)) continue;
    const parts = showing.get(scroller) ?? [reach(box, clips, scroller)];
    if (!parts.some((part) => overlaps(part, painter.box))) continue;
    if (compareOrder(boxOrder(painter), contentOrder(look, node)) < 0) continue;
    const shared = painter.inTopLayer || look.inTopLayer ? null : sharedAncestor(painter, look);
    if (!isOpaque(painter, shared) || !fillsItsBox(painter, shared)) continue;
    if (sticksApart(painter.halo?.host ?? painter, look) || sticksApart(look, painter.halo?.host ?? painter)) continue;
    const tilt = tiltOf(painter);
    if (!(tilt <= MAX_TILT)) continue;
    const inside = shrink(withoutCorners(painter), tilt * down(painter.box), tilt * across(painter.box));
    if (across(inside) <= 0 || down(inside) <= 0) continue;
    const hole = reach(inside, painterClips, scroller);
    const left = parts.flatMap((part) => subtract(part, hole));
    if (!left.length) return true;
    showing.set(scroller, left);
  }
  return false;
}
