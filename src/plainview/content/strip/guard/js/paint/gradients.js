// The colours of a gradient: one in a style, or one that an SVG paint points to.

import { colorOf, colorsIn } from "../geometry/color.js";
import { abs, css, findAll, floor, getComputedStyle, max, min, parseFloat, rootOf, tagOf } from "../page/natives.js";
import { across, down, itemsOf, lengthsIn, pixels } from "../geometry/rect.js";
import { pointAt, sideDistances } from "../geometry/shapes.js";

/** @import {Coat} from "./layers.js" */
/** @import {Color} from "../geometry/color.js" */
/** @import {Look} from "../sight/look.js" */
/** @import {Point, Rect} from "../geometry/rect.js" */
/** @typedef {{length: number, along: (point: Point) => number}} Course how far along a gradient each point is */

const STOP = /^((?:rgba?|color|(?:ok)?l(?:ab|ch))\([^()]*\))(.*)/;
const DEGREE = Math.PI / 180;

/** @type {(form: string, box: Rect) => Course} */
function linearCourse(form, box) {
  const [width, height] = [across(box), down(box)];
  const [towardsX, towardsY] = [+/right/.test(form) - +/left/.test(form), +/top/.test(form) - +/bottom/.test(form)];
  const stated = form.endsWith("deg") ? parseFloat(form) * DEGREE : Math.PI;
  const angle = towardsX || towardsY ? Math.atan2(towardsX * height, towardsY * width) : stated;
  const [sine, cosine] = [Math.sin(angle), Math.cos(angle)];
  const length = abs(width * sine) + abs(height * cosine);
  return { length, along: ({ x, y }) => (x - width / 2) * sine - (y - height / 2) * cosine + length / 2 };
}

/** @type {(form: string, box: Rect) => Course} */
function radialCourse(form, box) {
  const [size, place = ""] = form.split(/ ?\bat /);
  const centre = pointAt(place, box);
  const [first, second] = lengthsIn(size).filter((part) => /\d/.test(part));
  const pick = size.includes("closest") ? min : max;
  const sides = sideDistances(centre, box, pick);
  let radii = sides.map((side) => side * (size.includes("side") ? 1 : Math.SQRT2));
  if (first) radii = [pixels(first, across(box)), pixels(second ?? first, down(box))];
  else if (size.includes("circle")) radii = [size.includes("side") ? pick(...sides) : Math.hypot(...sides)];
  const [wide, high = wide] = radii;
  return { length: wide, along: ({ x, y }) => Math.hypot(x - centre.x, ((y - centre.y) * wide) / high) };
}

/** @type {(form: string, box: Rect) => Course} */
function conicCourse(form, box) {
  const [start, place = ""] = form.split(/ ?\bat /);
  const [centre, from] = [pointAt(place, box), parseFloat(start.replace("from ", "")) || 0];
  /** @param {Point} point */
  const along = ({ x, y }) => (((Math.atan2(x - centre.x, centre.y - y) / DEGREE - from) % 360) + 360) % 360;
  return { length: 360, along };
}

const COURSES = { linear: linearCourse, radial: radialCourse, conic: conicCourse };

/** @type {(place: string, length: number) => number} */
const distanceOf = (place, length) => pixels(place.replaceAll("deg", "px"), length);

/**
 * A stop with no place lies evenly between its neighbours, and none lies before an earlier one.
 * @type {(stated: string[], length: number) => number[]}
 */
function placeStops(stated, length) {
  let reached = -Infinity;
  const places = stated.map((at, i) => {
    if (!at && i && i < stated.length - 1) return NaN;
    return (reached = max(reached, at ? distanceOf(at, length) : i && length));
  });
  for (let i = 1, next = 0; i < places.length; i++) {
    while (next < i || Number.isNaN(places[next])) next++;
    if (next > i) places[i] = places[i - 1] + (places[next] - places[i - 1]) / (next - i + 1);
  }
  return places;
}

/** @type {(from: Color, to: Color, share: number) => Color} */
function between(from, to, share) {
  const [first, second] = [from[3] * (1 - share), to[3] * share];
  const alpha = first + second;
  return [...[0, 1, 2].map((i) => alpha && (from[i] * first + to[i] * second) / alpha), alpha];
}

/**
 * The colour at each point of `box`, which starts at the origin. Colours mix in sRGB, whatever the gradient asks for.
 * @type {(image: string, box: Rect) => ((point: Point) => Color) | undefined}
 */
export function gradientIn(image, box) {
  const [, repeats, kind, list] = /^(repeating-)?(linear|radial|conic)-gradient\((.*)\)$/.exec(image) ?? [];
  if (!kind) return undefined;
  const items = itemsOf(list);
  const form = STOP.test(items[0]) ? "" : `${items.shift()}`.replace(/ ?\bin .*/, "");
  // A place that is counted from a named side is not worked out.
  if (/\bat .*(?:left|right|top|bottom|center)/.test(form)) return undefined;
  const { length, along } = COURSES[/** @type {"linear"} */ (kind)](form, box);
  /** @type {{color: Color, place: string, hint?: string}[]} a hint says where it is half mixed with the next */
  const parts = [];
  for (const item of items) {
    const [, color, at] = STOP.exec(item) ?? [];
    if (color) for (const place of at ? lengthsIn(at) : [""]) parts.push({ color: colorOf(color), place });
    else if (parts.length && /^[\d-]/.test(item)) parts[parts.length - 1].hint = item;
    else return undefined;
  }
  if (!parts.length) return undefined;
  const places = placeStops(
    parts.map(({ place }) => place),
    length,
  );
  const period = places[places.length - 1] - places[0];
  if (!(length > 0) || (repeats && period < 1)) return undefined;
  return (point) => {
    let at = along(point);
    if (repeats) at -= period * floor((at - places[0]) / period);
    const next = places.findIndex((place) => place > at);
    if (next <= 0) return parts[next && parts.length - 1].color;
    const [{ color, hint }, start] = [parts[next - 1], places[next - 1]];
    const shareAt = (/** @type {number} */ place) => min(1, max(0, (place - start) / (places[next] - start)));
    const half = hint ? shareAt(distanceOf(hint, length)) : 0.5;
    return between(color, parts[next].color, half < 1 ? shareAt(at) ** (Math.log(0.5) / Math.log(half)) : 0);
  };
}

/**
 * Of a `fill` or a `stroke`. A reference to nothing paints its fallback, if it has one.
 * @type {(look: Look, paint: string) => Coat}
 */
export function svgPaint(look, paint) {
  if (!paint.startsWith("url")) return [colorOf(paint, look.tint)];
  const [, id, fallback] = /^url\("#([\w-]+)"\)(.*)/.exec(paint) ?? [];
  if (!id) return null;
  const [server] = findAll(rootOf(look.element), `[id="${id}"]`);
  if (!server) return fallback.includes("(") ? colorsIn(fallback, look.tint) : [[0, 0, 0, 0]];
  const stops = tagOf(server).endsWith("Gradient") ? findAll(server, "stop") : [];
  const colors = stops.map((stop) => {
    const style = getComputedStyle(stop);
    const [red, green, blue, alpha] = colorOf(css(style, "stop-color"), look.tint);
    return [red, green, blue, alpha * +css(style, "stop-opacity")];
  });
  return colors.length ? colors : null;
}
