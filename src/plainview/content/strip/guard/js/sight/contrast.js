// Whether the colour of a text differs from what is painted behind it.

import { clipsOf, paintClips, reach, scrollerOf } from "./clip.js";
import { blend, colorOf, colorsIn, standsOut } from "../geometry/color.js";
import { svgPaint } from "../paint/gradients.js";
import { borderImageCoat, coatsOf, paintedBox } from "../paint/layers.js";
import { OPAQUE, RECOLOURING, SHAPES, SVG_TEXT } from "./look.js";
import { abs, max, parseFloat } from "../page/natives.js";
import { extentOf } from "../paint/opacity.js";
import { turnOf } from "../geometry/placement.js";
import { pointsIn } from "../geometry/points.js";
import { down, encloses, overlaps, rect } from "../geometry/rect.js";
import { thresholds } from "../settings.js";
import { isOval } from "./stencils.js";
import { boxOrder, compareOrder, contentOrder } from "./stacking.js";

/** @import {Coat} from "../paint/layers.js" */
/** @import {Color} from "../geometry/color.js" */
/** @import {Look} from "./look.js" */
/** @import {Rect} from "../geometry/rect.js" */
/** @import {Scene} from "./scene.js" */
/** @typedef {Color[] | null} Backdrop the colours that may be behind a text, or null for a picture */

const MAX_COLORS = 32;
const GROUND_POINTS = 16;
const MAX_SHADOW_OFFSET = 2000;
const SHADOW = /(\w+\([^()]*\)) (\S+)px (\S+)px ([^\s)]+)px/g;

/** @type {(under: Backdrop, coat: Coat, opacity: number) => Backdrop} */
function paintCoat(under, coat, opacity) {
  if (!coat) return opacity * 255 > thresholds.faint ? null : under;
  if (coat.every((color) => color[3] * opacity > 0.99)) return coat;
  const colors = under?.flatMap((below) => coat.map((color) => blend(color, opacity, below)));
  return colors && colors.length <= MAX_COLORS ? colors : null;
}

/**
 * @param {Backdrop} under
 * @param {Look} layer
 * @param {boolean} whole whether it is behind all of the text
 * @param {boolean} [holdsText] an element's opacity fades its text and its background together
 * @param {Rect} [box] where on the layer the text is, if it stays there
 * @returns {Backdrop}
 */
function paintLayer(under, layer, whole, holdsText, box) {
  const fill = SHAPES.has(layer.tag) ? layer.get("fill") : layer.fill;
  if (fill === "none" || layer.fillsOnlyText) return under;
  const share = SHAPES.has(layer.tag) ? +layer.get("fill-opacity") : 1;
  let paint = svgPaint(layer, fill);
  if (share < 1) paint = paint && paint.map(([red, green, blue, alpha]) => [red, green, blue, alpha * share]);
  let colors = paintCoat(under, paint, holdsText && whole && paint?.[0][3] === 1 ? 1 : layer.opacity);
  for (const coat of coatsOf(layer, box)) colors = paintCoat(colors, coat, holdsText ? 1 : layer.opacity);
  if (!whole) colors = colors && under && colors.concat(under);
  return colors && colors.length <= MAX_COLORS ? colors : null;
}

/**
 * How much of a painter is there at each of some points of a text, if its shape or a mask makes that vary.
 * @type {(layer: Look, look: Look, box: Rect, scene: Scene) => number[] | undefined}
 */
function presenceBehind(layer, look, box, scene) {
  const clips = paintClips(layer, scene);
  const apart = clips.filter((clip) => clip.stencil && !clipsOf(look, scene).includes(clip));
  const stencils = [extentOf(layer), ...apart.map((clip) => clip.stencil)].filter((stencil) => stencil !== undefined);
  if (!stencils.length) return undefined;
  const pointOf = pointsIn(box, turnOf(look), look.fontSize);
  return Array.from({ length: GROUND_POINTS }, (_, index) =>
    stencils.reduce((share, stencil) => share * stencil(pointOf(index)), 1),
  );
}

/**
 * For text that has no place on the page yet.
 * @type {(look: Look | null, scene: Scene) => Backdrop}
 */
export const ancestralBackdrop = (look, scene) =>
  look?.ground ? paintLayer(ancestralBackdrop(look.ground.parent, scene), look.ground, true, true) : scene.blankColors;

/**
 * @param {Node} node
 * @param {Look} look the element that `node` is rendered in
 * @param {Rect} box
 * @param {Look[]} others painters that are not ancestors of `node`
 * @param {Scene} scene
 * @returns {Backdrop}
 */
export function backdropOf(node, look, box, others, scene) {
  const clips = clipsOf(look, scene);
  const scroller = scrollerOf(clips);
  const area = scroller?.owner ? reach(box, clips, clips.at(-1)) : box;
  /** @type {{layer: Look, whole: boolean}[]} */
  const layers = [];
  for (let layer = look.ground; layer; layer = layer.under) {
    const isSure = layer === scene.canvas || Boolean(scroller?.owner?.isWithin(layer));
    const painted = isSure ? box : paintedBox(layer);
    const presence = !isSure && isOval(layer) ? presenceBehind(layer, look, box, scene) : undefined;
    if (presence?.every((share) => share === 0)) continue;
    const whole = encloses(painted, box) && !presence?.includes(0);
    if (whole || (down(painted) >= 1 && overlaps(painted, box))) layers.unshift({ layer, whole });
    // Nothing shows through it.
    if (whole && !others.length && !SHAPES.has(layer.tag) && layer.fill.startsWith("rgb(") && !layer.fillsOnlyText)
      break;
  }
  const ancestors = layers.length;
  for (const layer of others) {
    const movesAlong = scrollerOf(clipsOf(layer, scene)) === scroller;
    if (!overlaps(layer.box, movesAlong ? box : area) && (movesAlong || !overlaps(layer.box, reach(box, clips))))
      continue;
    if (layer.get("visibility") !== "visible" || compareOrder(boxOrder(layer), contentOrder(look, node)) > 0) continue;
    const shown = movesAlong && reach(paintedBox(layer), paintClips(layer, scene), scroller);
    const place = scroller ? box : reach(box, clips);
    if (shown && !overlaps(shown, box)) continue;
    const presence = shown ? presenceBehind(layer, look, box, scene) : undefined;
    if (presence?.every((share) => share < 1 - OPAQUE)) continue;
    const isAllThere = presence?.every((share) => share > OPAQUE) ?? layer.display !== "inline";
    layers.push({ layer, whole: Boolean(shown && isAllThere && encloses(shown, place)) });
  }
  if (layers.length > ancestors) {
    const rank = (/** @type {Look} */ layer) => (layer === scene.canvas ? 0 : 1);
    layers.sort((a, b) => rank(a.layer) - rank(b.layer) || compareOrder(boxOrder(a.layer), boxOrder(b.layer)));
  }
  let backdrop = scene.blankColors;
  for (const { layer, whole } of layers) {
    const hasImages = layer.image !== "none" || layer.isPicture;
    const staysPut = hasImages && scroller?.owner !== layer && scrollerOf(clipsOf(layer, scene)) === scroller;
    backdrop = paintLayer(backdrop, layer, whole, look.isWithin(layer.halo?.host ?? layer), staysPut ? box : undefined);
  }
  return backdrop;
}

/** @type {(ink: Color, opacity: number, backdrop: Backdrop) => boolean} */
const showsOn = (ink, opacity, backdrop) =>
  backdrop ? backdrop.some((color) => standsOut(ink, opacity, color)) : ink[3] * opacity > 0.08;

/**
 * The colour of a stroke that is thick enough to paint over all of the letters, or "".
 * @type {(look: Look, width: string, paint: string) => string}
 */
function coveringStroke(look, width, paint) {
  const thickness = parseFloat(look.get(width));
  if (!thickness || thickness < look.fontSize * thresholds.coveringStroke) return "";
  const color = look.get(paint);
  return look.get("paint-order").startsWith("stroke") || /^(?:none|url)/.test(color) || colorOf(color)[3] < OPAQUE
    ? ""
    : color;
}

/** @type {(look: Look, backdrop: Backdrop, share?: number) => boolean} */
export function inkShows(look, backdrop, share = 1) {
  if (!SVG_TEXT.has(look.tag)) {
    const stroke = coveringStroke(look, "-webkit-text-stroke-width", "-webkit-text-stroke-color");
    return showsOn(colorOf(stroke || look.ink, look.tint), look.opacity * share, backdrop);
  }
  const isOverpainted = look.get("stroke-opacity") === "1" && coveringStroke(look, "stroke-width", "stroke");
  return (isOverpainted ? ["stroke"] : ["fill", "stroke"]).some((part) => {
    const paint = look.get(part);
    const opacity = look.opacity * share * +look.get(part + "-opacity");
    return paint !== "none" && (svgPaint(look, paint)?.some((ink) => showsOn(ink, opacity, backdrop)) ?? true);
  });
}

/**
 * The shadows in a style that keep the shape of the letters, and stay near them but not under their stroke.
 * @type {(value: string, look: Look, stroked?: number) => string}
 */
const legibleShadows = (value, look, stroked = 0) =>
  [...value.matchAll(SHADOW)]
    .filter(([, , x, y, blur]) => max(abs(+x), abs(+y)) + +blur >= stroked)
    .filter(([, , x, y, blur]) => +blur < 1.5 * look.fontSize && max(abs(+x), abs(+y)) < MAX_SHADOW_OFFSET)
    .map(([, color]) => color)
    .join(" ");

/**
 * Whether a box starts below the first line of a block.
 * @type {(block: Look, box: Rect) => boolean}
 */
function startsLower(block, box) {
  const [padding, border, line] = ["padding-top", "border-top-width", "line-height"].map(
    (name) => parseFloat(block.get(name)) || 0,
  );
  return box.top - block.box.top - padding - border > max(line, block.fontSize);
}

/**
 * With the background of a first line on it.
 * @type {(line: Look, backdrop: Backdrop) => Backdrop}
 */
export const behindLine = (line, backdrop) =>
  line.ground === line ? paintLayer(backdrop, line, true, true) : backdrop;

/**
 * Whether something lies between a text and the ancestor whose background fills its letters. Opaque ink alone
 * leaves a fringe of that.
 * @type {(look: Look, outer: Look, hasInset: boolean) => boolean}
 */
function hidesFill(look, outer, hasInset) {
  if (hasInset && colorOf(look.ink)[3] * look.opacity >= OPAQUE * outer.opacity) return true;
  const { ground } = look;
  if (!ground || ground === outer || ground.opacity < outer.opacity / 2) return false;
  return ground.fill.startsWith("rgb(") || coatsOf(ground).some((coat) => coat?.every((color) => color[3] >= OPAQUE));
}

/**
 * The rarer ways in which text shows although its own colour does not.
 * @type {(look: Look, backdrop: Backdrop, scene: Scene, box?: Rect) => boolean}
 */
export function effectShows(look, backdrop, scene, box) {
  const stroke = parseFloat(look.get("-webkit-text-stroke-width")) ? look.get("-webkit-text-stroke-color") : "";
  /** @type {(paints: string) => boolean} */
  const anyShows = (paints) => colorsIn(paints, look.tint).some((ink) => showsOn(ink, look.opacity, backdrop));
  const isOverpainted = coveringStroke(look, "-webkit-text-stroke-width", "-webkit-text-stroke-color");
  const stroked = isOverpainted ? parseFloat(look.get("-webkit-text-stroke-width")) / 2 : 0;
  if (anyShows(`${legibleShadows(look.get("text-shadow"), look, stroked)} ${stroke}`)) return true;
  const line = scene.pseudoLookOf(look.block, "::first-line");
  const isRecoloured = line.get("color") !== look.block.get("color");
  if (!look.pseudo && (isRecoloured || line.ground === line) && !(box && startsLower(look.block, box))) {
    if (showsOn(colorOf(isRecoloured ? line.get("color") : look.ink), look.opacity, behindLine(line, backdrop)))
      return true;
  }
  const isInked = inkShows(look, null);
  let hasInset = false;
  for (let outer = /** @type {Look | null} */ (look); outer; outer = outer.parent) {
    if (outer.ground === outer && outer.get("background-clip").includes("text")) {
      const isPaintedOver = hidesFill(look, outer, hasInset);
      return (
        outer.opacity > 0.08 &&
        !isPaintedOver &&
        (!outer.fillsOnlyText ||
          anyShows(outer.fill) ||
          coatsOf(outer, scrollerOf(clipsOf(look, scene))?.owner?.isWithin(outer) ? undefined : box).some(
            (coat) => !coat || coat.some((ink) => showsOn(ink, outer.opacity, backdrop)),
          ))
      );
    }
    hasInset ||= outer.hasHalo && outer.get("box-shadow").includes("inset");
    if (isInked && !look.ground?.isWithin(outer) && anyShows(legibleShadows(outer.get("filter"), look))) return true;
    if (isInked && paintsUnmeasured(outer, look, backdrop, scene)) return true;
  }
  return false;
}

/** @type {(look: Look, outer: Look) => boolean} */
function liesOnBorder(look, outer) {
  const [top, right = top, bottom = top, left = right] = outer.get("border-width").split(" ").map(parseFloat);
  if (look === outer || max(top, right, bottom, left) < look.fontSize / 2) return false;
  const { box } = outer;
  const inside = rect(box.left + left, box.top + top, box.right - right, box.bottom - bottom);
  return overlaps(box, look.box) && !encloses(inside, look.box);
}

/**
 * Whether an ancestor puts something behind the text whose place or colour is not worked out here.
 * @type {(outer: Look, look: Look, backdrop: Backdrop, scene: Scene) => boolean}
 */
function paintsUnmeasured(outer, look, backdrop, scene) {
  if (/difference|exclusion/.test(outer.get("mix-blend-mode"))) return true;
  const tint = outer.get("backdrop-filter").match(RECOLOURING)?.join(" ");
  if (tint && inkShows(look, backdrop && backdrop.map((color) => colorOf(`rgba(${color})`, tint)))) return true;
  if (outer.get("border-image-source") !== "none" && outer.get("border-image-slice").includes("fill")) {
    if (inkShows(look, paintCoat(backdrop, borderImageCoat(outer), 1))) return true;
  }
  const shadow = outer.get("box-shadow");
  const isSplit = outer.display === "inline" && look.block.isWithin(outer) && !look.block.display.startsWith("inline");
  if (!isSplit && /\d\dpx \S+px inset/.test(shadow) && inkShows(look, colorsIn(shadow))) return true;
  if (outer.pseudo) return false;
  if (liesOnBorder(look, outer) && inkShows(look, colorsIn(outer.get("border-color")))) return true;
  const behind = outer.inTopLayer ? ["::before", "::after", "::backdrop"] : ["::before", "::after"];
  return behind.some((pseudo) => {
    const layer = scene.pseudoLookOf(outer, pseudo);
    const exists = pseudo === "::backdrop" || layer.get("content") !== "none";
    const mayLieBehind = layer.outOfFlow || layer.get("margin").includes("-");
    return exists && mayLieBehind && layer.paints && inkShows(look, paintLayer(scene.blankColors, layer, true));
  });
}
