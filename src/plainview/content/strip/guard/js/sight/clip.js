// What is left of a box after clipping, and where scrolling can take it.

import {
  abs,
  clientHeightOf,
  clientWidthOf,
  max,
  min,
  parseFloat,
  scrollHeightOf,
  scrollLeftOf,
} from "../page/natives.js";
import { closest, css, findAll, getComputedStyle, scrollTopOf, scrollWidthOf } from "../page/natives.js";
import { across, down, intersect, pixels, rect } from "../geometry/rect.js";
import { clipPathBounds } from "./references.js";

/** @import {Look} from "./look.js" */
/** @import {Rect} from "../geometry/rect.js" */
/** @import {Scene} from "./scene.js" */

/**
 * @typedef {object} Clip
 * @property {Look | null} owner null for the viewport
 * @property {Rect} port what shows
 * @property {Rect} [travel] how far scrolling can move the content towards each side
 * @property {boolean} [byOverflow] an out-of-flow descendant can escape such a clip
 */

const FAR = 1e9;
// A path whose lengths add up to less than this encloses no letter.
const MIN_PATH_EXTENT = 8;
const LENGTH = /calc\([^)]*\)|[^\s,]+/g;

/**
 * The bounds of a clip-path's basic shape. Other paths are taken to show the whole box.
 * @type {(path: string, box: Rect) => Rect}
 */
function shapeBounds(path, box) {
  const [, shape, inside = ""] = /^(\w+)\((.*)\)/.exec(path) ?? [];
  const [size, place = "50% 50%"] = inside.replace(/ round .*|^(?:evenodd|nonzero),/, "").split(/ ?\bat /);
  const values = size.match(LENGTH) ?? [];
  const [width, height] = [across(box), down(box)];
  if (shape === "inset") {
    const [top = "", right = top, bottom = top, left = right] = values;
    const [x, y] = [box.left + pixels(left, width), box.top + pixels(top, height)];
    return rect(x, y, box.right - pixels(right, width), box.bottom - pixels(bottom, height));
  }
  if (shape === "polygon") {
    const xs = values.filter((_, i) => i % 2 === 0).map((value) => box.left + pixels(value, width));
    const ys = values.filter((_, i) => i % 2 === 1).map((value) => box.top + pixels(value, height));
    const area = xs.reduce((sum, x, i) => sum + (x - xs[(i || xs.length) - 1]) * (ys[i] + ys[(i || ys.length) - 1]), 0);
    return abs(area) < 2 ? rect(0, 0, 0, 0) : rect(min(...xs), min(...ys), max(...xs), max(...ys));
  }
  if ((shape === "circle" || shape === "ellipse") && /^\d/.test(size)) {
    const [centreX = "", centreY = ""] = place.match(LENGTH) ?? [];
    const [x, y] = [box.left + pixels(centreX, width), box.top + pixels(centreY, height)];
    const [first = "", second] = values;
    const radiusX = pixels(first, second ? width : Math.hypot(width, height) / Math.SQRT2);
    const radiusY = second ? pixels(second, height) : radiusX;
    return rect(x - radiusX, y - radiusY, x + radiusX, y + radiusY);
  }
  if (shape !== "path" && shape !== "shape") return box;
  const extent = (inside.match(/[\d.]+/g) ?? []).reduce((sum, length) => sum + +length, 0);
  return extent < MIN_PATH_EXTENT ? rect(0, 0, 0, 0) : box;
}

/** @type {(clip: string, box: Rect) => Rect} */
function legacyClip(clip, box) {
  const whole = [0, across(box), down(box), 0];
  const sides = clip.slice(5, -1).split(",");
  const [top, right, bottom, left] = sides.map((side, i) => (side.includes("auto") ? whole[i] : parseFloat(side)));
  return rect(box.left + left, box.top + top, box.left + right, box.top + bottom);
}

/**
 * How far the content can move towards the start and the end of one axis.
 * @type {(offset: number, extra: number, reversed: boolean) => number[]}
 */
export function axisTravel(offset, extra, reversed) {
  const spare = max(0, extra);
  return reversed || offset < 0 ? [-offset, spare + offset] : [spare - offset, offset];
}

/** @type {(look: Look, overflow: string) => Clip} */
function overflowClip(look, overflow) {
  const { element, box } = look;
  // How far a pseudo-element scrolls can't be read.
  if (look.pseudo && /auto|scroll/.test(overflow) && down(box) > 0)
    return { owner: look, port: box, travel: rect(FAR, FAR, FAR, FAR), byOverflow: true };
  const [x, y = x] = overflow.split(" ");
  const port = rect(
    x === "visible" ? -FAR : box.left,
    y === "visible" ? -FAR : box.top,
    x === "visible" ? FAR : box.right,
    y === "visible" ? FAR : box.bottom,
  );
  // The bounds of a turned box have an area even if the box has none.
  const isShut = (x !== "visible" && !clientWidthOf(element)) || (y !== "visible" && !clientHeightOf(element));
  if (isShut && !look.pseudo && element.namespaceURI?.endsWith("html"))
    return { owner: look, port: rect(0, 0, 0, 0), byOverflow: true };
  if (!/auto|scroll/.test(overflow)) return { owner: look, port, byOverflow: true };
  const flow = look.display.includes("flex") ? look.get("flex-direction") : "";
  const backwards =
    (look.get("direction") === "rtl") !== (flow === "row-reverse") || look.get("writing-mode").endsWith("rl");
  const extraX = scrollWidthOf(element) - clientWidthOf(element);
  const extraY = scrollHeightOf(element) - clientHeightOf(element);
  const [left, right] = x === "hidden" ? [0, 0] : axisTravel(scrollLeftOf(element), extraX, backwards);
  const [top, bottom] = y === "hidden" ? [0, 0] : axisTravel(scrollTopOf(element), extraY, flow === "column-reverse");
  const scrolls = left + right + top + bottom > 0;
  return { owner: look, port, travel: scrolls ? rect(left, top, right, bottom) : undefined, byOverflow: true };
}

/**
 * A cell in a collapsed row or column is not painted, whatever its own visibility.
 * @type {(cell: Look, scene: Scene) => boolean}
 */
function isCollapsed(cell, scene) {
  const table = closest(cell.element, "table");
  let hasTrack = scene.collapsing.get(table);
  if (hasTrack === undefined) {
    const tracks = table ? findAll(table, ":scope>colgroup,:scope>colgroup>col,:scope>col") : [];
    hasTrack = tracks.some((track) => css(getComputedStyle(track), "visibility") === "collapse");
    scene.collapsing.set(table, hasTrack);
  }
  return (hasTrack || cell.parent?.get("visibility") === "collapse") && !(across(cell.box) > 0 && down(cell.box) > 0);
}

/** @type {(look: Look, scene: Scene) => Clip[]} */
function ownClips(look, scene) {
  /** @type {Clip[]} */
  const clips = [];
  if (look.display === "contents") return clips;
  const canOverflow = look.tag === "svg" || (look.display !== "inline" && !look.display.startsWith("table-row"));
  if (canOverflow && !scene.scrollsViewport(look)) {
    const overflow = look.get("overflow");
    if (overflow !== "visible") clips.push(overflowClip(look, overflow));
    else if (/paint|strict|content/.test(look.get("contain"))) clips.push(overflowClip(look, "clip"));
  }
  const path = look.get("clip-path");
  if (path.startsWith("url")) clips.push({ owner: look, port: clipPathBounds(look.element, path, look.box) });
  else if (path !== "none") clips.push({ owner: look, port: shapeBounds(path, look.box) });
  if (look.display === "table-cell" && isCollapsed(look, scene)) clips.push({ owner: look, port: rect(0, 0, 0, 0) });
  const clip = look.outOfFlow ? look.get("clip") : "auto";
  if (clip !== "auto") clips.push({ owner: look, port: legacyClip(clip, look.box) });
  return clips;
}

/** @type {(look: Look, scene: Scene) => Clip[]} */
function inheritedClips(look, scene) {
  const outer = look.parent && !look.inTopLayer ? clipsOf(look.parent, scene) : [scene.pageClip];
  if (!look.outOfFlow) return outer;
  const { container } = look;
  const kept = outer.filter(
    ({ owner, byOverflow }) => owner && (!byOverflow || owner.depth <= (container?.depth ?? -1)),
  );
  if (container) return [...kept, .../** @type {Clip[]} */ (clipsOf(container, scene)).slice(-1)];
  return [...kept, look.position === "fixed" || scene.isLockedOut(look) ? scene.screenClip : scene.pageClip];
}

/**
 * The clips on an element's content, innermost first. The last is the viewport.
 * @type {(look: Look, scene: Scene) => Clip[]}
 */
export function clipsOf(look, scene) {
  if (!look.clips) {
    const own = ownClips(look, scene);
    const inherited = inheritedClips(look, scene);
    look.clips = own.length ? own.concat(inherited) : inherited;
  }
  return look.clips;
}

/**
 * Everywhere that some part of `box` can show, in the coordinates of whatever is outside the clip `until`.
 * @type {(box: Rect, clips: Clip[], until?: Clip) => Rect}
 */
export function reach(box, clips, until) {
  let area = box;
  for (const clip of clips) {
    if (clip === until) break;
    const { travel } = clip;
    if (travel) {
      area = rect(
        area.left - travel.left,
        area.top - travel.top,
        area.right + travel.right,
        area.bottom + travel.bottom,
      );
    }
    area = intersect(area, clip.port);
    if (area.right <= area.left || area.bottom <= area.top) return rect(0, 0, 0, 0);
  }
  return area;
}

/**
 * The innermost clip that scrolls. Two boxes that share it move together.
 * @type {(clips: Clip[]) => Clip | undefined}
 */
export const scrollerOf = (clips) => clips.find((clip) => clip.travel);
