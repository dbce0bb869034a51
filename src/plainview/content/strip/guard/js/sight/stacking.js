// The order in which CSS paints boxes.

import { SHAPES } from "./look.js";
import { comparePosition } from "../page/natives.js";
import { spatialTransform } from "../geometry/placement.js";

/** @import {Look} from "./look.js" */
/** @typedef {{level: number, look: Look, node: Node, isContext?: boolean}} Step */

// Levels inside one stacking context, between negative z-indexes and positioned boxes.
const BLOCK_LEVEL = -0.6;
const FLOAT_LEVEL = -0.5;
const INLINE_LEVEL = -0.4;
const OUTLINE_LEVEL = -0.3;
const FOLLOWING = 4;
// Depth decides before any z-index does.
const LEVELS_PER_PIXEL = 2 ** 40;

/**
 * How far an element stands out from a parent that keeps three dimensions.
 * @param {Look} look
 */
function depthOf(look) {
  const { parent } = look;
  if (!look.containsFixed || parent?.get("transform-style") !== "preserve-3d") return 0;
  return Math.round(100 * (spatialTransform(look).m43 - spatialTransform(parent).m43)) / 100;
}

/** @type {(look: Look) => Step | undefined} */
function stepOf(look) {
  const node = look.element;
  if (look.display === "contents" || !look.parent) return undefined;
  const isItem = /flex|grid/.test(look.parent.display);
  const zIndex = look.position !== "static" || isItem ? look.get("z-index") : "auto";
  const isContext =
    zIndex !== "auto" ||
    look.position === "fixed" ||
    look.position === "sticky" ||
    look.get("opacity") !== "1" ||
    look.get("isolation") === "isolate" ||
    look.get("clip-path") !== "none" ||
    look.mask !== "none" ||
    look.blender === look ||
    look.get("transform-style") === "preserve-3d" ||
    look.containsFixed;
  if (isContext) return { level: depthOf(look) * LEVELS_PER_PIXEL + (+zIndex || 0), look, node, isContext };
  if (look.position !== "static") return { level: 0, look, node };
  if (isItem || look.display.startsWith("inline-")) return { level: INLINE_LEVEL, look, node };
  return look.get("float") === "none" ? undefined : { level: FLOAT_LEVEL, look, node };
}

/** @type {(look: Look) => boolean} */
export const isStackingContext = (look) => Boolean(stepOf(look)?.isContext);

/**
 * The groups that an element is painted in, outermost first.
 * @type {(look: Look) => Step[]}
 */
const groupsOf = (look) => (look.groups ??= findGroups(look));

/** @type {(look: Look) => Step[]} */
function findGroups(look) {
  if (look.inTopLayer) return [{ level: Infinity, look, node: look.element, isContext: true }];
  const outer = look.parent ? groupsOf(look.parent) : [];
  const step = stepOf(look);
  if (!step) return outer;
  const leavesFlow = step.isContext || look.position !== "static";
  return [...(leavesFlow ? outer.filter((group) => group.isContext) : outer), step];
}

/**
 * Where an element's background or picture comes in the order.
 * @type {(look: Look) => Step[]}
 */
export function boxOrder(look) {
  if (look.halo) {
    const { kind, host } = look.halo;
    return kind === "outline"
      ? [...groupsOf(host), { level: OUTLINE_LEVEL, look: host, node: host.element }]
      : boxOrder(host);
  }
  const groups = groupsOf(look);
  const isInline = look.display === "inline" || look.isPicture || SHAPES.has(look.tag);
  const level = groups.at(-1)?.look === look ? -Infinity : isInline ? INLINE_LEVEL : BLOCK_LEVEL;
  return [...groups, { level, look, node: look.element }];
}

/**
 * Where `node`, the content of `look`, comes in the order.
 * @type {(look: Look, node: Node) => Step[]}
 */
export const contentOrder = (look, node) => [...groupsOf(look), { level: INLINE_LEVEL, look, node }];

/** @type {(a: Step, b: Step) => number} */
function treeOrder(a, b) {
  let [first, second] = [a.look, b.look];
  if (first === second) return comparePosition(a.node, b.node) & FOLLOWING ? -1 : 1;
  while (first.parent && second.parent && first.parent !== second.parent) {
    if (first.depth >= second.depth) first = first.parent;
    else second = second.parent;
  }
  if (first !== second && /flex|grid/.test(first.parent?.display ?? "")) {
    const [before, after] = [first, second].map((item) => (item.outOfFlow ? 0 : +item.get("order")));
    if (before !== after) return before - after;
  }
  if (first.pseudo === "::before" || second.pseudo === "::after") return -1;
  if (first.pseudo === "::after" || second.pseudo === "::before") return 1;
  if (first !== second) return comparePosition(first.element, second.element) & FOLLOWING ? -1 : 1;
  if (a.node === b.node) return a.look.depth - b.look.depth;
  return comparePosition(a.node, b.node) & FOLLOWING ? -1 : 1;
}

/**
 * Negative if `a` is painted before `b`.
 * @type {(a: Step[], b: Step[]) => number}
 */
export function compareOrder(a, b) {
  for (let i = 0; i < a.length && i < b.length; i++) {
    if (a[i].level !== b[i].level) return a[i].level < b[i].level ? -1 : 1;
    if (a[i].look !== b[i].look || a[i].node !== b[i].node) return treeOrder(a[i], b[i]);
  }
  return 0;
}
