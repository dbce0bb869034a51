import { Map, OffscreenCanvas, abs, createElement, max } from "../page/natives.js";
import { thresholds } from "../settings.js";

/** @typedef {number[]} Color red, green and blue from 0 to 255, and alpha from 0 to 1 */

export const CLEAR = "rgba(0, 0, 0, 0)";
const COLOR_FUNCTION = /\b(?:rgba?|color|(?:ok)?l(?:ab|ch))\([^()]*\)/g;

/** @type {Map<string, Color>} */
const parsedColors = new Map();

/**
 * The pixels that `draw` leaves on a clear, square canvas.
 * @type {(size: number, draw: (context: OffscreenCanvasRenderingContext2D) => void) => Uint8ClampedArray}
 */
export function pixelsOf(size, draw) {
  const context = /** @type {OffscreenCanvasRenderingContext2D} */ (
    new OffscreenCanvas(size, size).getContext("2d", { willReadFrequently: true })
  );
  draw(context);
  return context.getImageData(0, 0, size, size).data;
}

/** @type {(pixels: Uint8ClampedArray, index: number) => Color} */
export const colorAt = (pixels, index) => [
  pixels[4 * index],
  pixels[4 * index + 1],
  pixels[4 * index + 2],
  pixels[4 * index + 3] / 255,
];

/** @type {(draw: (context: OffscreenCanvasRenderingContext2D) => void) => Color} */
export const pixelOf = (draw) => colorAt(pixelsOf(1, draw), 0);

/**
 * Only a canvas element can use an SVG filter.
 * @type {(value: string, filter: string) => Color}
 */
function throughSvgFilter(value, filter) {
  const canvas = /** @type {HTMLCanvasElement} */ (createElement(document, "canvas"));
  canvas.width = canvas.height = 1;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d", { willReadFrequently: true }));
  context.filter = filter;
  context.fillStyle = value;
  context.fillRect(0, 0, 1, 1);
  try {
    return colorAt(context.getImageData(0, 0, 1, 1).data, 0);
  } catch {
    // The browser counts a filter that uses `currentColor` as another origin's.
    return parseColor(value, "");
  }
}

/** @type {(value: string, filter: string) => Color} */
function parseColor(value, filter) {
  if (!filter && value.startsWith("rgb")) {
    const [red, green, blue, alpha = 1] = value
      .slice(value.indexOf("(") + 1, -1)
      .split(",")
      .map((part) => +part);
    return [red, green, blue, alpha];
  }
  if (filter.includes("url(")) return throughSvgFilter(value, filter);
  return pixelOf((context) => {
    context.filter = filter || "none";
    context.fillStyle = value;
    context.fillRect(0, 0, 1, 1);
  });
}

/** @type {(value: string, filter?: string) => Color} */
export function colorOf(value, filter = "") {
  let color = parsedColors.get(value + filter);
  if (color) return color;
  if (parsedColors.size > 4096) parsedColors.clear();
  parsedColors.set(value + filter, (color = parseColor(value, filter)));
  return color;
}

/** @type {(value: string, filter?: string) => Color[]} */
export const colorsIn = (value, filter) => (value.match(COLOR_FUNCTION) ?? []).map((color) => colorOf(color, filter));

/** @type {(top: Color, opacity: number, under: Color) => Color} */
export function blend(top, opacity, under) {
  const share = top[3] * opacity;
  const rest = 1 - share;
  return [top[0] * share + under[0] * rest, top[1] * share + under[1] * rest, top[2] * share + under[2] * rest, 1];
}

/** @type {(ink: Color, opacity: number, under: Color) => boolean} */
export const standsOut = (ink, opacity, under) =>
  max(abs(ink[0] - under[0]), abs(ink[1] - under[1]), abs(ink[2] - under[2])) * ink[3] * opacity > thresholds.faint;
