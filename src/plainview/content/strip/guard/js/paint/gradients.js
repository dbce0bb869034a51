// The colours of a gradient: one in a style, or one that an SVG paint points to.

import { colorOf, colorsIn } from "../geometry/color.js";
import { css, findAll, getComputedStyle, max, rootOf, tagOf } from "../page/natives.js";
import { across, down, pixels } from "../geometry/rect.js";

/** @import {Coat} from "./layers.js" */
/** @import {Color} from "../geometry/color.js" */
/** @import {Look} from "../sight/look.js" */
/** @import {Rect} from "../geometry/rect.js" */

const UPRIGHT = /^linear-gradient\((?:(to (?:top|right|bottom|left)|(?:0|90|180|270)deg), )?(rgb.*)\)$/;
const STOP = /(rgba?\([^()]*\))(?: (-?[\d.]+(?:%|px)))?(?:, |$)/g;
// Borders and padding move a gradient within its element's box.
const SLACK = 16;

/**
 * The colours that a gradient over `area` has around `box`. Of one that is slanted or round, all of them.
 * @type {(image: string, tint: string, area: Rect, box: Rect) => Color[]}
 */
export function gradientColors(image, tint, area, box) {
  const [, way = "", list] = UPRIGHT.exec(image) ?? [];
  if (!list || list.replace(STOP, "")) return colorsIn(image, tint);
  const isAcross = /right|left|90|270/.test(way);
  const length = isAcross ? across(area) : down(area);
  const ends = isAcross ? [box.left - area.left, box.right - area.left] : [box.top - area.top, box.bottom - area.top];
  const [from, to] = /top|left|^0|270/.test(way) ? [length - ends[1], length - ends[0]] : ends;
  const stops = [...list.matchAll(STOP)];
  if (from < 0 || to > length || stops.slice(1, -1).some((stop) => !stop[2])) return colorsIn(image, tint);
  let reached = -Infinity;
  const places = stops.map(([, , at], i) => (reached = max(reached, at ? pixels(at, length) : i && length)));
  // A stop's colour reaches as far as its neighbours.
  return stops
    .filter((_, i) => (places[i - 1] ?? -Infinity) < to + SLACK && (places[i + 1] ?? Infinity) > from - SLACK)
    .map(([, color]) => colorOf(color, tint));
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
