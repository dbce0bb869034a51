// Shadows, outlines and filtered backdrops, as plain boxes that may lie over text or behind it.

import { clipsOf } from "../sight/clip.js";
import { CLEAR, colorOf, standsOut } from "../geometry/color.js";
import { Object, boxesOf, css, findAll, getComputedStyle, max, min, parseFloat } from "../page/natives.js";
import { across, down, plainRect, rect, shrink, subtract } from "../geometry/rect.js";
import { RECOLOURING, UNBROKEN } from "../sight/look.js";

/** @import {Look} from "../sight/look.js" */
/** @import {Rect} from "../geometry/rect.js" */
/** @import {Scene} from "../sight/scene.js" */
/** @typedef {{kind: "shadow" | "outline" | "veil", host: Look}} Halo */

const BOX_SHADOW = /(\w+\([^()]*\)) (\S+)px (\S+)px (\S+)px (\S+)px( inset)?/g;
// Nothing thinner hides a letter, or makes one readable.
const MIN_THICKNESS = 6;
const BLOCK = /^(?:block|flex|grid|table$|list-item|flow-root)/;
const UNREADABLE_BLUR = 6;

/** @type {(outer: Rect, hole: Rect) => Rect[]} */
const ring = (outer, hole) => (across(hole) > 0 && down(hole) > 0 ? subtract(outer, hole) : [outer]);

/** @param {string} filter */
function leavesNothing(filter) {
  const tint = filter.match(RECOLOURING)?.join(" ");
  const isFlat = tint && !standsOut(colorOf("rgb(0, 0, 0)", tint), 1, colorOf("rgb(255, 255, 255)", tint));
  return isFlat || parseFloat(/blur\(([^)]+)/.exec(filter)?.[1] ?? "") >= UNREADABLE_BLUR;
}

/** @type {(host: Look, box: Rect, scale: number) => [Halo["kind"], string, Rect[]][]} */
function paintsAround(host, box, scale) {
  /** @type {[Halo["kind"], string, Rect[]][]} */
  const paints = [];
  for (const [, color, ...rest] of [...host.get("box-shadow").matchAll(BOX_SHADOW)].reverse()) {
    const [x, y, blur, spread] = rest.map((length) => scale * +length);
    const moved = rect(box.left + x, box.top + y, box.right + x, box.bottom + y);
    const [outer, hole] = rest[4]
      ? [box, shrink(moved, spread - blur, spread - blur)]
      : [shrink(moved, blur - spread, blur - spread), box];
    paints.push(["shadow", color, ring(outer, hole)]);
  }
  if (UNBROKEN.test(host.get("outline-style"))) {
    const [offset, width] = ["offset", "width"].map((name) => scale * parseFloat(host.get("outline-" + name)));
    const hole = shrink(box, min(-offset, across(box) / 2), min(-offset, down(box) / 2));
    paints.push(["outline", host.get("outline-color"), ring(shrink(hole, -width, -width), hole)]);
  }
  if (host.outOfFlow && leavesNothing(host.get("backdrop-filter"))) paints.push(["veil", CLEAR, [box]]);
  return paints;
}

/**
 * An inline element reports a box for each block inside it, but paints none there.
 * @param {Element} element
 */
function linesOf(element) {
  const isBlock = (/** @type {Element} */ inner) => BLOCK.test(css(getComputedStyle(inner), "display"));
  const blocks = [...findAll(element, "*")].filter(isBlock).flatMap((block) => [...boxesOf(block)]);
  /** @param {Rect} box */
  const holdsBlock = (box) => blocks.some(({ top, bottom }) => box.top <= top + 1 && box.bottom >= bottom - 1);
  return [...boxesOf(element)].map(plainRect).filter((box) => !holdsBlock(box));
}

/**
 * Each has the style of its host, but a place and a colour of its own.
 * @type {(host: Look, scene: Scene) => Look[]}
 */
export function halosOf(host, scene) {
  if (!host.hasHalo || host.halos) return host.halos ?? [];
  const isInline = host.display === "inline" && !host.pseudo;
  const width = !host.pseudo && /** @type {HTMLElement} */ (host.element).offsetWidth;
  const scale = width ? max(across(host.box), 1) / width : 1;
  const boxes = isInline ? linesOf(host.element) : [host.box];
  host.halos = [];
  for (const [kind, fill, parts] of boxes.flatMap((box) => paintsAround(host, box, scale))) {
    for (const measured of parts.filter((part) => min(across(part), down(part)) >= MIN_THICKNESS)) {
      const clips = clipsOf(host, scene).filter((clip) => clip.owner !== host || !clip.byOverflow);
      const own = { halo: { kind, host }, tag: kind, display: "block", fill, image: "none", measured, clips };
      host.halos.push(Object.assign(Object.create(host), own, { knownToFillOnlyText: false }));
    }
  }
  return host.halos;
}
