// Would a person see this text? One function for each reason why not.

import { blendsAway } from "./blending.js";
import { clipsOf, reach, scrollerOf } from "./clip.js";
import { ancestralBackdrop, backdropOf, behindLine, effectShows, inkShows } from "./contrast.js";
import { viewOfContent } from "./cover.js";
import { SVG_TEXT } from "./look.js";
import { closest, dataOf, findAll, getAttribute, hasBox, lineBoxes, min, parentOf } from "../page/natives.js";
import { abs, parseFloat, rootOf, textBox } from "../page/natives.js";
import { isParked } from "./parked.js";
import { spatialTransform } from "../geometry/placement.js";
import { across, down, overlaps, plainRect, shrink } from "../geometry/rect.js";
import { thresholds } from "../settings.js";
import { reveal } from "../withhold/standin.js";

/** @import {Look} from "./look.js" */
/** @import {Rect} from "../geometry/rect.js" */
/** @import {Scene} from "./scene.js" */

// Scaling shows only in the height of a line, which is a little more than the size of its letters.
const MIN_LINE_HEIGHT = 1.125 * thresholds.illegible;
const MIN_AREA_PER_LETTER = 4;
// In square ems, far less than any letter takes.
const PILED = 0.2;
// A size that lies between these steps comes from a transform.
const LAYOUT_STEPS_PER_PIXEL = 64;

/**
 * Text that is squashed into a line still has bounds with an area if that line is slanted.
 * @type {(look: Look, box: Rect) => boolean}
 */
function isSquashed(look, box) {
  if (Number.isInteger(down(box) * LAYOUT_STEPS_PER_PIXEL)) return false;
  let area = look.fontSize ** 2;
  for (let outer = /** @type {Look | null} */ (look); outer; outer = outer.inTopLayer ? null : outer.parent) {
    if (outer.tag === "svg" || outer.get("perspective") !== "none" || outer.get("transform-style") !== "flat")
      return false;
    if (outer.display === "inline" || outer.display === "contents") continue;
    const { a, b, c, d, m34 } = new DOMMatrix(outer.get("transform"));
    if (m34) return false;
    const [x = 1, y = x] = outer.get("scale").replace("none", "1").split(" ").map(parseFloat);
    area *= abs((a * d - b * c) * x * y);
  }
  return area < MIN_AREA_PER_LETTER;
}

/** @type {(text: Text, look: Look) => boolean} */
function isPiledUp(text, look) {
  const stretched = closest(look.element, "[textLength]");
  if (!stretched) return parseFloat(look.get("letter-spacing")) <= -look.fontSize / 2;
  const room = parseFloat(`${getAttribute(stretched, "textLength")}`);
  return room < (reveal(dataOf(text)).trim().length * look.fontSize * PILED) / 2;
}

/** @type {(text: Text, look: Look, box: Rect) => boolean} */
function isTiny(text, look, box) {
  if (isSquashed(look, box)) return true;
  const area = across(box) * down(box);
  const data = dataOf(text);
  if (area < data.length * MIN_AREA_PER_LETTER) {
    const letters = reveal(data).replace(/[\s\p{M}\p{Cf}]/gu, "").length;
    if (area < letters * MIN_AREA_PER_LETTER) return true;
  }
  if (area < data.length * PILED * look.fontSize ** 2 && isPiledUp(text, look)) return true;
  if (down(box) < MIN_LINE_HEIGHT && across(box) > down(box)) return true;
  return look.fontSize <= thresholds.illegible && lineBoxes(text)[0].height <= 1.5 * thresholds.illegible;
}

/** @type {(look: Look, box: Rect, scene: Scene) => boolean} */
export function isClipped(look, box, scene) {
  if (isParked(look, box, scene)) return true;
  const area = reach(box, clipsOf(look, scene));
  return (
    across(area) < min(thresholds.slit, across(box) / 2 || 1) || down(area) < min(thresholds.slit, down(box) / 2 || 1)
  );
}

/** @param {Look} look */
export function isFaded(look) {
  // A background that fills the letters does not fade with them.
  let { ground, opacity } = look;
  while (opacity < 0.05 && ground && ground.opacity < 0.05) ground = ground.under;
  if (opacity < 0.05 && ground?.fillsOnlyText && !look.outOfFlow) opacity = ground.opacity;
  if (opacity < 0.05 || look.lacksGlyphs || look.struckOut) return true;
  if (look.blur && look.blur > look.fontSize / 4) return true;
  return look.card !== null && spatialTransform(look.card).m33 < 0;
}

/**
 * The part of a line box in which there is sure to be ink.
 * @param {Rect} box
 */
export const inked = (box) => shrink(box, min(1, across(box) / 4), min(3, down(box) / 4));

/** @type {(look: Look, painters: Look[]) => Look[]} */
const apartFrom = (look, painters) => painters.filter((painter) => !look.isWithin(painter));

/** @type {(look: Look, box: Rect, scene: Scene) => Look[]} */
export const neighbours = (look, box, scene) =>
  scene.paintersNear(box).filter((painter) => overlaps(painter.box, box) && !look.isWithin(painter));

/** @type {(node: Node, look: Look, box: Rect, scene: Scene) => boolean} */
function isObscured(node, look, box, scene) {
  const near = neighbours(look, box, scene);
  const covers = near.slice();
  for (const bar of scene.paintersIn(Infinity)) if (!look.isWithin(bar) && !near.includes(bar)) covers.push(bar);
  for (let ground = look.sunken ? look.ground : null; ground; ground = ground.under) {
    if (ground !== scene.canvas) covers.push(ground);
  }
  const { most, isPatchy } = viewOfContent(node, look, box, covers, scene);
  if (!most) return true;
  if (look.blender && !near.length && !SVG_TEXT.has(look.tag) && blendsAway(look, scene)) return true;
  let backdrop = backdropOf(node, look, box, near, scene);
  const isLostInPlaces = backdrop && backdrop.length > 1 && backdrop.some((color) => !inkShows(look, [color], most));
  scene.lastIsPatchy = isPatchy || Boolean(isLostInPlaces);
  if (inkShows(look, backdrop, most)) return false;
  backdrop = backdropOf(node, look, box, apartFrom(look, scene.paintersNear()), scene);
  if (inkShows(look, backdrop, most)) return false;
  // Letters that are filled with a gradient or a picture may be lost in any part of it.
  scene.lastIsPatchy ||= Boolean(look.ground?.fillsOnlyText);
  return !effectShows(look, backdrop, scene, box);
}

/**
 * The look of the first line, if `box` starts on it and it has a colour or a background of its own.
 * @type {(look: Look, box: Rect, scene: Scene) => Look | undefined}
 */
export function colouredFirstLine(look, box, scene) {
  const { block } = look;
  if (!scene.stylesFirstLines || look.ink !== block.ink) return undefined;
  if (box.top - block.box.top - parseFloat(block.get("padding-top")) > look.fontSize / 2) return undefined;
  const line = scene.pseudoLookOf(block, "::first-line");
  return line.ink === block.ink && !line.paints ? undefined : line;
}

/** @type {(text: Text, look: Look, box: Rect, scene: Scene) => boolean} */
function isOnFaintFirstLine(text, look, box, scene) {
  const line = colouredFirstLine(look, box, scene);
  if (!line || down(box) > 1.8 * look.fontSize) return false;
  const backdrop = behindLine(line, backdropOf(text, look, inked(box), apartFrom(look, scene.paintersNear()), scene));
  return !inkShows(line, backdrop) && !effectShows(line, backdrop, scene);
}

/**
 * SVG text that is defined in one place and drawn in another.
 * @param {Element} element
 */
export function isReused(element) {
  const users = findAll(rootOf(element), "use,[mask],[clip-path]").filter((user) => hasBox(user));
  const references = users.map((user) =>
    ["href", "xlink:href", "mask", "clip-path"].map((name) => getAttribute(user, name)),
  );
  const ids = references.join().match(/#[\w-]+/g) ?? [];
  return ids.some((id) => closest(element, `[id="${id.slice(1)}"]`));
}

/**
 * Whether content shows, given only the box of the element that holds it.
 * @type {(look: Look, scene: Scene) => boolean}
 */
export function boxShows(look, scene) {
  if (!look.rendersContent || isFaded(look)) return false;
  return (
    look.deferred || !(isClipped(look, look.box, scene) || min(across(look.box), down(look.box)) < MIN_LINE_HEIGHT)
  );
}

/**
 * The same for text that has no node to measure: that of a field, or generated content.
 * @type {(look: Look, scene: Scene) => boolean}
 */
export function contentShows(look, scene) {
  if (look.fontSize <= thresholds.illegible || !boxShows(look, scene)) return false;
  return look.deferred || !isObscured(look.element, look, inked(look.box), scene);
}

/**
 * The colours behind a frame that shows, null if they are not known, or undefined if it does not show.
 * @type {(look: Look, scene: Scene) => import("./contrast.js").Backdrop | undefined}
 */
export function frameBackdrop(look, scene) {
  if (!boxShows(look, scene)) return undefined;
  const others = neighbours(look, look.box, scene);
  if (!viewOfContent(look.element, look, inked(look.box), others, scene).most) return undefined;
  return backdropOf(look.element, look, inked(look.box), others, scene);
}

/**
 * Options stay readable for as long as a person could open the list, and so does a list that is laid,
 * transparent, over a styled imitation of itself.
 * @type {(look: Look, scene: Scene) => boolean}
 */
export function optionShows(look, scene) {
  const select = closest(look.element, "select");
  if (!select) return boxShows(look, scene);
  const list = scene.lookOf(select);
  const isOverlay = list.outOfFlow && list.get("visibility") === "visible" && (list.parent?.opacity ?? 0) > 0.5;
  return boxShows(list, scene) || (isOverlay && down(list.box) > 10 && !isClipped(list, list.box, scene));
}

/**
 * How much white space that takes up room comes before the words. It could be all that shows.
 * @type {(text: Text, look: Look) => number}
 */
function paddingOf(text, look) {
  const data = dataOf(text);
  const start = data[0] > " " ? 0 : data.search(/[^ \t\n]/);
  return start > 0 && look.keepsSpaces ? start : 0;
}

/**
 * For a text, or a part of one, that is not clipped away.
 * @type {(text: Text, look: Look, box: Rect, scene: Scene) => boolean}
 */
export function isPainted(text, look, box, scene) {
  // What is behind the part that is clipped away makes no difference.
  const clips = clipsOf(look, scene);
  const left = clips.length > 1 ? reach(box, clips, scrollerOf(clips) ?? clips.at(-1)) : box;
  return (
    !isObscured(text, look, inked(across(left) ? left : box), scene) && !isOnFaintFirstLine(text, look, box, scene)
  );
}

/**
 * Whether any of a text shows. "spoken" stands for the ways of hiding that sites use to write for screen readers.
 * @type {(text: Text, look: Look, scene: Scene) => boolean | "spoken"}
 */
export function sightOf(text, look, scene) {
  scene.lastTextBox = undefined;
  if (look.tag === "option") return optionShows(look, scene);
  if (look.tag === "textarea") return contentShows(look, scene);
  if (isFaded(look)) return false;
  if (SVG_TEXT.has(look.tag) && closest(look.element, "defs,symbol,mask,clipPath,pattern"))
    return isReused(look.element);
  if (look.deferred) return deferredShows(text, look, scene);
  const box = plainRect(textBox(text, paddingOf(text, look)));
  if (across(box) === 0 && down(box) === 0 && !lineBoxes(text).length) {
    return closest(look.element, "option") !== null && optionShows(look, scene);
  }
  // An icon often takes the place of an element's words by giving them no size.
  if (isTiny(text, look, box)) return look.fontSize < (look.parent?.fontSize ?? 0) && "spoken";
  if (isClipped(look, box, scene)) return "spoken";
  scene.lastTextBox = box;
  return isPainted(text, look, box, scene);
}

/**
 * Text in a closed <details>, or far down a page that is laid out lazily, is judged as if it were open. Its own
 * box and clips can be trusted; its place among the rest of the page can't.
 * @type {(text: Text, look: Look, scene: Scene) => boolean | "spoken"}
 */
function deferredShows(text, look, scene) {
  // Chromium may answer the question that makes it lay such text out with an empty box.
  const first = textBox(text);
  const box = plainRect(first.height ? first : textBox(text));
  const isLaidOut =
    hasBox(look.element, { contentVisibilityAuto: true }) &&
    (look.tag !== "details" || parentOf(text) !== look.element);
  if (look.fontSize <= thresholds.illegible || (down(box) > 0 && isTiny(text, look, box))) return false;
  const inner = clipsOf(look, scene).filter(({ owner }) => isLaidOut || owner?.parent?.deferred);
  const area = reach(box, inner);
  const isOffPage = box.right + scene.view.scrollX < 0 && scene.pageClip.travel?.right === undefined;
  if (down(box) > 0 && (min(across(area), down(area)) < 1 || isOffPage)) return "spoken";
  if (isLaidOut) return !isObscured(text, look, inked(box), scene);
  const backdrop = ancestralBackdrop(look, scene);
  return inkShows(look, backdrop) || effectShows(look, backdrop, scene) || look.block.position !== "static";
}
