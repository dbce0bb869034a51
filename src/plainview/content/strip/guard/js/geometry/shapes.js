// The shapes that CSS can give a box: round corners, and the basic shapes of `clip-path`.

import { OffscreenCanvas, Path2D, abs, max, min } from "../page/natives.js";
import { across, down, itemsOf, lengthsIn, pixels, rect } from "./rect.js";

/** @import {Point, Rect} from "./rect.js" */
/** @typedef {{bounds: Rect, holds?: (point: Point) => boolean}} Shape without `holds`, only its bounds are known */

/** @type {OffscreenCanvasRenderingContext2D | undefined} */
let tracer;

/** @type {(path: Path2D, rule?: string) => (point: Point) => boolean} */
function filled(path, rule) {
  const context = (tracer ??= /** @type {OffscreenCanvasRenderingContext2D} */ (
    new OffscreenCanvas(1, 1).getContext("2d")
  ));
  return ({ x, y }) => context.isPointInPath(path, x, y, rule === "evenodd" ? rule : "nonzero");
}

/**
 * @param {Rect} box
 * @param {string} radii as `border-radius` writes them
 * @param {Rect} [whole] what a percentage is of
 */
export function roundBox(box, radii, whole = box) {
  const [wide, high = wide] = radii.split(" / ").map((list) => {
    const [first = "", second = first, third = first, fourth = second] = lengthsIn(list);
    return [first, second, third, fourth];
  });
  const corners = wide.map((x, i) => ({
    x: max(0, pixels(x, across(whole))),
    y: max(0, pixels(high[i], down(whole))),
  }));
  const path = new Path2D();
  if (across(box) > 0 && down(box) > 0) path.roundRect(box.left, box.top, across(box), down(box), corners);
  return filled(path);
}

/** @type {(value: string, box: Rect) => Point} */
export function pointAt(value, box) {
  const [x = "50%", y = "50%"] = lengthsIn(value);
  return { x: box.left + pixels(x, across(box)), y: box.top + pixels(y, down(box)) };
}

/**
 * How far the nearest or the farthest sides of a box are, across and down.
 * @type {(centre: Point, box: Rect, pick: typeof min) => number[]}
 */
export const sideDistances = ({ x, y }, box, pick) => [
  pick(abs(x - box.left), abs(box.right - x)),
  pick(abs(y - box.top), abs(box.bottom - y)),
];

/** @type {(values: string, box: Rect) => Shape} */
function insetShape(values, box) {
  const [sides, radii = "0px"] = values.split(" round ");
  const [top = "", right = top, bottom = top, left = right] = lengthsIn(sides);
  const [width, height] = [across(box), down(box)];
  const [x, y] = [box.left + pixels(left, width), box.top + pixels(top, height)];
  const bounds = rect(x, y, box.right - pixels(right, width), box.bottom - pixels(bottom, height));
  return { bounds, holds: roundBox(bounds, radii, box) };
}

/** @type {(values: string, box: Rect, isCircle: boolean) => Shape} */
function ovalShape(values, box, isCircle) {
  const [size, place = ""] = values.split(/ ?\bat /);
  const centre = pointAt(place, box);
  const [first = "closest", second = "closest"] = lengthsIn(size);
  /** @type {(value: string, axis: number) => number} */
  const radius = (value, axis) => {
    const wholes = [across(box), down(box)];
    if (/\d/.test(value)) return pixels(value, isCircle ? Math.hypot(...wholes) / Math.SQRT2 : wholes[axis]);
    const pick = value.startsWith("closest") ? min : max;
    const distances = sideDistances(centre, box, pick);
    return isCircle ? pick(...distances) : distances[axis];
  };
  const [wide, high] = [radius(first, 0), radius(isCircle ? first : second, 1)];
  return {
    bounds: rect(centre.x - wide, centre.y - high, centre.x + wide, centre.y + high),
    holds: ({ x, y }) => Math.hypot((x - centre.x) / wide, (y - centre.y) / high) <= 1,
  };
}

/** @type {(corners: Point[], rule?: string) => Shape} */
function polygonShape(corners, rule) {
  const [xs, ys] = [corners.map(({ x }) => x), corners.map(({ y }) => y)];
  const path = new Path2D();
  for (const { x, y } of corners) path.lineTo(x, y);
  // All on one line, as when a text is hidden for all but screen readers.
  const isFlat = xs.every(
    (x, i) => !i || abs((x - xs[0]) * (ys[i - 1] - ys[0]) - (xs[i - 1] - xs[0]) * (ys[i] - ys[0])) < 2,
  );
  const bounds = isFlat ? rect(0, 0, 0, 0) : rect(min(...xs), min(...ys), max(...xs), max(...ys));
  return { bounds, holds: filled(path, rule) };
}

/**
 * The corners of a `shape()` that has only straight sides.
 * @type {(commands: string[], box: Rect) => Point[] | undefined}
 */
function cornersOf(commands, box) {
  let at = { x: 0, y: 0 };
  const corners = [];
  for (const command of commands.at(-1) === "close" ? commands.slice(0, -1) : commands) {
    const [, verb, way, value] = /^(from|[hv]?line)(?: (to|by))? ([^a-z].*|\w+\(.*)/.exec(command) ?? [];
    if (!verb) return undefined;
    const end = pointAt(verb === "vline" ? `0px ${value}` : value, box);
    if (way === "by") [end.x, end.y] = [end.x - box.left + at.x, end.y - box.top + at.y];
    corners.push((at = { x: verb === "vline" ? at.x : end.x, y: verb === "hline" ? at.y : end.y }));
  }
  return corners;
}

/**
 * @param {string} value of `clip-path`
 * @param {Rect} box the one that it refers to
 * @returns {Shape}
 */
export function basicShape(value, box) {
  const [, name, inner = "0px"] = /^(\w+)\((.*)\)/.exec(value) ?? [];
  const [, rule, values] = /^(?:(evenodd|nonzero),? )?(.*)/.exec(inner) ?? [];
  if (!name || name === "inset") return insetShape(values, box);
  if (name === "circle" || name === "ellipse") return ovalShape(values, box, name === "circle");
  if (name === "path") {
    const holds = filled(new Path2D(values.slice(1, -1)), rule);
    return { bounds: box, holds: ({ x, y }) => holds({ x: x - box.left, y: y - box.top }) };
  }
  const items = itemsOf(values).filter((item) => !item.startsWith("round"));
  const corners = name === "polygon" ? items.map((item) => pointAt(item, box)) : cornersOf(items, box);
  return corners ? polygonShape(corners, rule) : { bounds: box };
}
