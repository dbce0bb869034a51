// What is left of a box after clipping, and where scrolling can take it.

import { clientHeightOf, clientWidthOf, max, parseFloat, scrollHeightOf, scrollLeftOf } from "../page/natives.js";
import { closest, css, findAll, getComputedStyle, scrollTopOf, scrollWidthOf } from "../page/natives.js";
import { boundsOfPart, namedBox } from "../geometry/placement.js";
import { across, down, intersect, pixels, rect, shrink } from "../geometry/rect.js";
import { clipPathBounds } from "./references.js";
import { basicShape } from "../geometry/shapes.js";
import { boxStencil, clipPathStencil, stencilOfMask } from "./stencils.js";

/** @import {Look} from "./look.js" */
/** @import {Rect} from "../geometry/rect.js" */
/** @import {Scene} from "./scene.js" */

/**
 * @typedef {object} Clip
 * @property {Look | null} owner null for the viewport
 * @property {Rect} port what shows
 * @property {Rect} [travel] how far scrolling can move the content towards each side
 * @property {boolean} [byOverflow] an out-of-flow descendant can escape such a clip
 * @property {import("./stencils.js").Stencil} [stencil] how much of each point in the port shows, if not all
 */

const FAR = 1e9;
const EVERYWHERE = rect(-FAR, -FAR, FAR, FAR);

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

/**
 * Content is cut off inside the border, unless the element sets another edge.
 * @type {(look: Look, overflow: string) => Rect}
 */
function overflowEdge(look, overflow) {
  const margin = overflow === "clip" ? look.get("overflow-clip-margin") : "0px";
  const { box: whole, element } = look;
  const rim = max(across(whole) - clientWidthOf(element), down(whole) - clientHeightOf(element));
  if (margin === "0px" && (rim < 3 || !/[3-9]px|\d\dpx/.test(look.get("border-width")))) return whole;
  const [name, extra] = [margin.includes("box") ? margin : "padding-box", pixels(margin.replace(/\S*box/, ""), 0)];
  return boundsOfPart(look, (box) => shrink(namedBox(look, box, name), -extra, -extra));
}

/** @type {(look: Look, overflow: string) => Clip} */
function overflowClip(look, overflow) {
  const { element } = look;
  const box = overflowEdge(look, overflow);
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
  if (isShut && box === look.box && !look.pseudo && element.namespaceURI?.endsWith("html"))
    return { owner: look, port: rect(0, 0, 0, 0), byOverflow: true };
  const reachesOut = overflow.includes("visible") || (overflow === "clip" && box !== look.box);
  const stencil = reachesOut ? undefined : boxStencil(look, "padding-box");
  if (!/auto|scroll/.test(overflow)) return { owner: look, port, byOverflow: true, stencil };
  const flow = look.display.includes("flex") ? look.get("flex-direction") : "";
  const backwards =
    (look.get("direction") === "rtl") !== (flow === "row-reverse") || look.get("writing-mode").endsWith("rl");
  const extraX = scrollWidthOf(element) - clientWidthOf(element);
  const extraY = scrollHeightOf(element) - clientHeightOf(element);
  const [left, right] = x === "hidden" ? [0, 0] : axisTravel(scrollLeftOf(element), extraX, backwards);
  const [top, bottom] = y === "hidden" ? [0, 0] : axisTravel(scrollTopOf(element), extraY, flow === "column-reverse");
  const scrolls = left + right + top + bottom > 0;
  return { owner: look, port, travel: scrolls ? rect(left, top, right, bottom) : undefined, byOverflow: true, stencil };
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
  if (path !== "none") {
    const port = path.startsWith("url")
      ? (clipPathBounds(look, path) ?? EVERYWHERE)
      : boundsOfPart(look, (box) => basicShape(path, namedBox(look, box, path)).bounds);
    clips.push({ owner: look, port, stencil: clipPathStencil(look, path) });
  }
  if (look.mask !== "none") clips.push({ owner: look, port: EVERYWHERE, stencil: stencilOfMask(look) });
  if (look.display === "table-cell" && isCollapsed(look, scene)) clips.push({ owner: look, port: rect(0, 0, 0, 0) });
  const clip = look.outOfFlow ? look.get("clip") : "auto";
  if (clip !== "auto") clips.push({ owner: look, port: boundsOfPart(look, (box) => legacyClip(clip, box)) });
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
 * Those on what it paints itself.
 * @type {(look: Look, scene: Scene) => Clip[]}
 */
export const paintClips = (look, scene) =>
  clipsOf(look, scene).filter((clip) => clip.owner !== look || !clip.byOverflow);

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
