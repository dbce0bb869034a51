// How much of a text comes through the masks and shaped clips that it is in, and the boxes that are painted over it.

import { clipsOf, paintClips, reach, scrollerOf } from "./clip.js";
import { paintedBox } from "../paint/layers.js";
import { OPAQUE, SHAPES } from "./look.js";
import { Map, findAll, max, min } from "../page/natives.js";
import { alphasOf, blendsFlat, extentOf } from "../paint/opacity.js";
import { spatialTransform, turnOf } from "../geometry/placement.js";
import { pointsIn } from "../geometry/points.js";
import { across, down, encloses, holds, intersect, overlaps, rect, shrink, subtract } from "../geometry/rect.js";
import { boxOrder, compareOrder, contentOrder, isStackingContext } from "./stacking.js";
import { hasLargeCorners } from "./stencils.js";

/** @import {Clip} from "./clip.js" */
/** @import {Look} from "./look.js" */
/** @import {Point, Rect} from "../geometry/rect.js" */
/** @import {Scene} from "./scene.js" */
/** @import {Stencil} from "./stencils.js" */
/** @typedef {{painter: Look, shared: Look | null, clips: Clip[], hole: Rect}} Cover */
/**
 * What moves together in one scroller.
 * @typedef {object} Plane
 * @property {Rect} area everywhere in it that the text can be
 * @property {Rect[]} bare the parts of that outside the bounds of every cover
 * @property {Cover[]} covers
 * @property {Stencil[]} stencils
 */
/** @typedef {{most: number, isPatchy: boolean}} View the most that comes through, and whether far less does in places */

/** @type {View} */
const CLEAR_VIEW = { most: 1, isPatchy: false };
const [MIN_SAMPLES, MAX_SAMPLES, PIXELS_PER_SAMPLE] = [16, 400, 24];
// Where this share comes through, no brighter point is looked for.
const PLENTY = 0.5;
const LITTLE = 0.2;
const MAX_DRAWN_COVERS = 20;

/** @type {(painter: Look, text: Look) => Look | null} */
function sharedAncestor(painter, text) {
  if (painter.inTopLayer || text.inTopLayer) return null;
  let outer = /** @type {Look | null} */ (painter.halo?.host ?? painter);
  while (outer && !text.isWithin(outer)) outer = outer.parent;
  return outer;
}

/** @type {(look: Look, other: Look) => boolean} */
function sticksApart(look, other) {
  for (let outer = /** @type {Look | null} */ (look); outer && !other.isWithin(outer); outer = outer.parent) {
    if (outer.position === "sticky" && outer.get("inset") !== "auto") return true;
  }
  return false;
}

/**
 * The part of a painter that stays put however its own scrollers move, without the edges that a blur thins.
 * @type {(painter: Look, clips: Clip[], blur: number) => Rect}
 */
function sureBounds(painter, clips, blur) {
  let box = paintedBox(painter);
  const rounding = painter.halo && hasLargeCorners(painter.halo.host) ? 0.15 * min(across(box), down(box)) : 0;
  box = shrink(box, 2 * blur + rounding, 2 * blur + rounding);
  for (const { travel: by, port } of clips) {
    if (by) box = rect(box.left + by.right, box.top + by.bottom, box.right - by.left, box.bottom - by.top);
    box = intersect(box, port);
  }
  return box;
}

/**
 * What fades a cover and the text together uncovers nothing. Boxes that fade together hide no more than one of them.
 * @type {(cover: Cover) => {group: Look, alpha: Stencil | number}}
 */
function strengthOfCover({ painter, shared, clips, hole }) {
  const none = { group: painter, alpha: 0 };
  if (painter.card && painter.card !== shared?.card && spatialTransform(painter.card).m33 < 0) return none;
  let group = painter;
  let alphas = alphasOf(painter);
  for (
    let look = /** @type {Look | null} */ (painter);
    look && look.depth > (shared?.depth ?? -1);
    look = look.parent
  ) {
    if (look.deferred && !look.element.checkVisibility()) return none;
    if (look.opacity < (look.parent?.opacity ?? 1)) group = look;
    // A blend mode reaches no further than its stacking context.
    if (look !== painter && painter.blender === painter && isStackingContext(look)) return none;
    if (look.blender !== look) continue;
    if (look !== painter || !blendsFlat(look, look.get("mix-blend-mode"))) return none;
    alphas = [1];
  }
  const opacity = min(1, painter.opacity / (shared?.opacity || 1));
  const own = clips.filter(({ owner }) => owner && owner.depth > (shared?.depth ?? -1));
  const stencils = [extentOf(painter), ...own.map((clip) => clip.stencil)].filter((stencil) => stencil !== undefined);
  /** @param {Point} point */
  const alpha = (point) => {
    if (!holds(hole, point)) return 0;
    let [share, clear] = [opacity, 1];
    for (const stencil of stencils) share *= stencil(point) || 0;
    if (share) for (const layer of alphas) clear *= 1 - (typeof layer === "number" ? layer : layer(point));
    return share * (1 - clear);
  };
  const isEven = !stencils.length && alphas.every((layer) => typeof layer === "number");
  if (!isEven && clips.some((clip) => clip.travel)) return none;
  return { group, alpha: isEven ? alpha({ x: hole.left, y: hole.top }) : alpha };
}

/** @type {(plane: Plane, text?: Look) => View} */
function viewThrough({ area, bare, covers, stencils }, text) {
  const layers = (bare.length && !stencils.length ? [] : covers)
    .map((cover) => ({ hole: cover.hole, ...strengthOfCover(cover) }))
    .filter((layer) => layer.alpha);
  if (!layers.length && !stencils.length) return CLEAR_VIEW;
  const isEven =
    !stencils.length && layers.every(({ alpha, hole }) => typeof alpha === "number" && encloses(hole, area));
  const wanted = min(MAX_SAMPLES, max(MIN_SAMPLES, (across(area) * down(area)) / PIXELS_PER_SAMPLE));
  const pointOf = pointsIn(area, text && !isEven ? turnOf(text) : undefined, text?.fontSize);
  let [most, least] = [0, 1];
  for (let index = 0; index < (isEven ? 1 : most > PLENTY ? MIN_SAMPLES : wanted); index++) {
    const point = pointOf(index);
    /** @type {Map<Look, number>} */
    const groups = new Map();
    for (const { group, alpha, hole } of layers) {
      const hidden = typeof alpha === "number" ? alpha * +holds(hole, point) : alpha(point);
      groups.set(group, max(hidden, groups.get(group) ?? 0));
    }
    let share = 1;
    for (const hidden of groups.values()) share *= 1 - hidden;
    for (const stencil of stencils) share *= 1 - (1 - stencil(point) || 0);
    [most, least] = [max(most, share), min(least, share)];
    if (most > PLENTY && !text) break;
  }
  return { most: most > PLENTY ? 1 : most > 1 - OPAQUE ? most : 0, isPatchy: least < LITTLE && least < most };
}

/**
 * A drawing without text is one painter. Over a text, each of its shapes counts.
 * @type {(painter: Look, scene: Scene) => Look[]}
 */
function withShapes(painter, scene) {
  const shapes = painter.tag === "svg" ? findAll(painter.element, [...SHAPES].join()) : [];
  if (shapes.length > MAX_DRAWN_COVERS || (shapes.length && findAll(painter.element, "text,foreignObject").length))
    return [painter];
  return [painter, ...shapes.map((shape) => scene.lookOf(shape)).filter((shape) => shape.paints)];
}

/**
 * Text that a person can scroll out from under a fixed bar is not covered.
 * @param {Node} node
 * @param {Look} look the element that `node` is rendered in
 * @param {Rect} box
 * @param {Look[]} others painters that may lie over it
 * @param {Scene} scene
 * @returns {View}
 */
export function viewOfContent(node, look, box, others, scene) {
  const clips = clipsOf(look, scene);
  if (!others.length && !clips.some((clip) => clip.stencil)) return CLEAR_VIEW;
  /** @type {Map<Clip | undefined, Plane>} */
  const planes = new Map();
  /** @param {Clip | undefined} scroller */
  const planeOf = (scroller) => {
    const area = planes.has(scroller) ? undefined : reach(box, clips, scroller);
    if (area) planes.set(scroller, { area, bare: [area], covers: [], stencils: [] });
    return /** @type {Plane} */ (planes.get(scroller));
  };
  clips.forEach(({ stencil }, i) => stencil && planeOf(scrollerOf(clips.slice(i + 1))).stencils.push(stencil));
  for (const other of others) {
    if (!other.parent || (other.pseudo === "::backdrop" && contentOrder(look, node)[0].level === Infinity)) continue;
    // Of what an element paints around itself, only an outline comes after its picture.
    if (other.halo?.host === look && other.halo.kind !== "outline") continue;
    const scroller = clipsOf(other, scene).find((clip) => clip.travel && clip.owner !== other && clips.includes(clip));
    const plane = planeOf(scroller);
    if (!overlaps(plane.area, other.box) || compareOrder(boxOrder(other), contentOrder(look, node)) < 0) continue;
    const host = other.halo?.host ?? other;
    if (scrollerOf(clips) && (sticksApart(host, look) || sticksApart(look, host))) continue;
    const shared = sharedAncestor(other, look);
    for (const painter of withShapes(other, scene)) {
      const all = paintClips(painter, scene);
      const own = scroller ? all.slice(0, all.indexOf(scroller)) : all;
      const hole = sureBounds(painter, own, max(0, painter.blur - (shared?.blur ?? 0)));
      if (across(hole) <= 0 || down(hole) <= 0 || painter.get("visibility") !== "visible") continue;
      plane.covers.push({ painter, shared, clips: own, hole });
      plane.bare = plane.bare.flatMap((part) => subtract(part, hole));
    }
  }
  let view = CLEAR_VIEW;
  for (const [scroller, plane] of planes) {
    if (!across(plane.area)) continue;
    const movesAlong = scroller === scrollerOf(clips);
    const { most, isPatchy } = viewThrough(plane, movesAlong ? look : undefined);
    view = { most: view.most * most, isPatchy: view.isPatchy || (movesAlong && isPatchy) };
  }
  return view;
}
