// Shadows, outlines, thick borders and filtered backdrops, as plain boxes that may lie over text or behind it.

import { paintClips } from "../sight/clip.js";
import { CLEAR, colorOf, standsOut } from "../geometry/color.js";
import { Object, boxesOf, css, findAll, getComputedStyle, min, parseFloat } from "../page/natives.js";
import { namedBox, placementOf } from "../geometry/placement.js";
import { across, down, plainRect, rect, shrink, subtract } from "../geometry/rect.js";
import { RECOLOURING, UNBROKEN } from "../sight/look.js";
import { hasLargeCorners, isResized } from "../sight/stencils.js";

/** @import {Look} from "../sight/look.js" */
/** @import {Rect} from "../geometry/rect.js" */
/** @import {Scene} from "../sight/scene.js" */
/** @typedef {{kind: "shadow" | "outline" | "border" | "veil", host: Look, part?: Rect}} Halo `part` is its place on a turned host */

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

/**
 * The colour of a border that is solid and the same on every side that has one, or "".
 * @param {Look} host
 */
function solidBorder(host) {
  const sides = ["top", "right", "bottom", "left"].map((side) => host.get("border-" + side));
  const [paint, other] = new Set(sides.filter(parseFloat).map((side) => side.replace(/^\S+ /, "")));
  return !other && paint?.startsWith("solid ") ? paint.slice("solid ".length) : "";
}

/** @type {(host: Look, box: Rect) => [Halo["kind"], string, Rect[]][]} */
function paintsAround(host, box) {
  /** @type {[Halo["kind"], string, Rect[]][]} */
  const paints = [];
  for (const [, color, ...rest] of [...host.get("box-shadow").matchAll(BOX_SHADOW)].reverse()) {
    const [x, y, blur, spread] = rest.map((length) => +length);
    const moved = rect(box.left + x, box.top + y, box.right + x, box.bottom + y);
    const [outer, hole] = rest[4]
      ? [box, shrink(moved, spread - blur, spread - blur)]
      : [shrink(moved, blur - spread, blur - spread), box];
    paints.push(["shadow", color, ring(outer, hole)]);
  }
  if (UNBROKEN.test(host.get("outline-style"))) {
    const [offset, width] = ["offset", "width"].map((name) => parseFloat(host.get("outline-" + name)));
    const hole = shrink(box, min(-offset, across(box) / 2), min(-offset, down(box) / 2));
    // Chromium paints none that stays within an empty box.
    if (offset + width > 0 || (across(box) && down(box)))
      paints.push(["outline", host.get("outline-color"), ring(shrink(hole, -width, -width), hole)]);
  }
  const border = host.outOfFlow && !hasLargeCorners(host) && solidBorder(host);
  if (border) paints.push(["border", border, ring(box, namedBox(host, box, "padding-box"))]);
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
  const place = !isInline && isResized(host) ? placementOf(host) : null;
  const boxes = isInline ? linesOf(host.element) : [place?.box ?? host.box];
  host.halos = [];
  for (const [kind, fill, parts] of boxes.flatMap((box) => paintsAround(host, box))) {
    for (const part of parts) {
      const measured = place ? place.bounds(part) : part;
      if (min(across(measured), down(measured)) < MIN_THICKNESS) continue;
      const halo = { kind, host, part: place && !place.isUpright ? part : undefined };
      const own = { halo, tag: kind, display: "block", fill, image: "none", measured, clips: paintClips(host, scene) };
      host.halos.push(Object.assign(Object.create(host), own, { knownBackgroundClip: "border-box" }));
    }
  }
  return host.halos;
}
