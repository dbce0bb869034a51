// Whether the colour of a text differs from what is painted behind it.

import { clipsOf, reach, scrollerOf } from "./clip.js";
import { blend, colorOf, colorsIn, standsOut } from "./color.js";
import { PICTURES, SHAPES, SVG_TEXT } from "./look.js";
import { abs, max, parseFloat } from "./natives.js";
import { encloses, overlaps, rect } from "./rect.js";
import { boxOrder, compareOrder, contentOrder } from "./stacking.js";

/** @import {Color} from "./color.js" */
/** @import {Look} from "./look.js" */
/** @import {Rect} from "./rect.js" */
/** @import {Scene} from "./scene.js" */
/** @typedef {Color[] | null} Backdrop the colours that may be behind a text, or null for a picture */

const MAX_COLORS = 32;
const MAX_SHADOW_OFFSET = 2000;
const SHADOW = /(\w+\([^()]*\)) (\S+)px (\S+)px ([^\s)]+)px/g;

/** @param {Look} look */
function showsPicture(look) {
  if (look.tag === "img") return /** @type {HTMLImageElement} */ (look.element).naturalWidth > 0;
  return PICTURES.has(look.tag) && !(look.tag === "svg" && look.element.querySelector("text"));
}

/**
 * @param {Backdrop} under
 * @param {Look} layer
 * @param {boolean} whole whether it is behind all of the text
 * @param {boolean} [holdsText] an element's opacity fades its text and its background together
 * @returns {Backdrop}
 */
function paintLayer(under, layer, whole, holdsText) {
  const fill = SHAPES.has(layer.tag) ? layer.get("fill") : layer.fill;
  if (fill === "none" || layer.fillsOnlyText) return under;
  if (showsPicture(layer) || /url\(|paint\(/.test(layer.image + fill)) return null;
  const color = colorOf(fill, layer.tint);
  const opacity = holdsText && whole && color[3] === 1 ? 1 : layer.opacity;
  const base = whole && color[3] * opacity > 0.99 ? [color] : under;
  if (!base) return null;
  let colors = base.map((below) => blend(color, opacity, below));
  if (layer.image !== "none") {
    const stops = colorsIn(layer.image, layer.tint);
    const shaded = colors.flatMap((below) => stops.map((stop) => blend(stop, holdsText ? 1 : opacity, below)));
    colors = layer.get("background-size") === "auto" ? shaded : shaded.concat(colors);
  }
  if (!whole) colors = colors.concat(base);
  return colors.length > MAX_COLORS ? null : colors;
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
    const whole = isSure || encloses(layer.box, box);
    if (whole || overlaps(layer.box, box)) layers.unshift({ layer, whole });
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
    const isPlain = layer.display !== "inline" || layer.tag === "rect";
    const shown = movesAlong && isPlain && reach(layer.box, clipsOf(layer, scene), scroller);
    layers.push({ layer, whole: Boolean(shown && encloses(shown, box)) });
  }
  if (layers.length > ancestors) {
    const rank = (/** @type {Look} */ layer) => (layer === scene.canvas ? 0 : 1);
    layers.sort((a, b) => rank(a.layer) - rank(b.layer) || compareOrder(boxOrder(a.layer), boxOrder(b.layer)));
  }
  let backdrop = scene.blankColors;
  for (const { layer, whole } of layers) backdrop = paintLayer(backdrop, layer, whole, look.isWithin(layer));
  return backdrop;
}

/** @type {(ink: Color, opacity: number, backdrop: Backdrop) => boolean} */
const showsOn = (ink, opacity, backdrop) =>
  backdrop ? backdrop.some((color) => standsOut(ink, opacity, color)) : ink[3] * opacity > 0.08;

/** @type {(look: Look, backdrop: Backdrop) => boolean} */
export function inkShows(look, backdrop) {
  if (!SVG_TEXT.has(look.tag)) return showsOn(colorOf(look.ink, look.tint), look.opacity, backdrop);
  return ["fill", "stroke"].some((part) => {
    const paint = look.get(part);
    const opacity = look.opacity * +look.get(part + "-opacity");
    return paint !== "none" && (paint.startsWith("url") || showsOn(colorOf(paint, look.tint), opacity, backdrop));
  });
}

/**
 * The shadows in a style that keep the shape of the letters, and stay near them.
 * @type {(value: string, look: Look) => string}
 */
const legibleShadows = (value, look) =>
  [...value.matchAll(SHADOW)]
    .filter(([, , x, y, blur]) => +blur < 1.5 * look.fontSize && max(abs(+x), abs(+y)) < MAX_SHADOW_OFFSET)
    .map(([, color]) => color)
    .join(" ");

/**
 * The rarer ways in which text shows although its own colour does not.
 * @type {(look: Look, backdrop: Backdrop, scene: Scene) => boolean}
 */
export function effectShows(look, backdrop, scene) {
  const stroke = parseFloat(look.get("-webkit-text-stroke-width")) ? look.get("-webkit-text-stroke-color") : "";
  /** @type {(paints: string) => boolean} */
  const anyShows = (paints) => colorsIn(paints, look.tint).some((ink) => showsOn(ink, look.opacity, backdrop));
  if (anyShows(`${legibleShadows(look.get("text-shadow"), look)} ${stroke}`)) return true;
  const firstLine = scene.pseudoLookOf(look.block, "::first-line").get("color");
  if (!look.pseudo && firstLine !== look.block.get("color") && showsOn(colorOf(firstLine), look.opacity, backdrop))
    return true;
  const isInked = inkShows(look, null);
  for (let outer = /** @type {Look | null} */ (look); outer; outer = outer.parent) {
    if (outer.ground === outer && outer.get("background-clip").includes("text")) {
      return (
        look.opacity > 0.08 &&
        (!outer.fillsOnlyText || /url\(|paint\(/.test(outer.image) || anyShows(outer.fill + " " + outer.image))
      );
    }
    if (isInked && !look.ground?.isWithin(outer) && anyShows(legibleShadows(outer.get("filter"), look))) return true;
    if (isInked && paintsUnmeasured(outer, look, scene)) return true;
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
 * @type {(outer: Look, look: Look, scene: Scene) => boolean}
 */
function paintsUnmeasured(outer, look, scene) {
  if (/difference|exclusion/.test(outer.get("mix-blend-mode")) || outer.get("backdrop-filter") !== "none") return true;
  if (outer.get("border-image-source") !== "none") return true;
  const shadow = outer.get("box-shadow");
  if (shadow.includes("inset") && /\d\dpx/.test(shadow) && inkShows(look, colorsIn(shadow))) return true;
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
