// Blank text that is as wide as the original, word by word, so that lines break where they did.

import { Map, OffscreenCanvas, abs, css, floor, max, parseFloat } from "../page/natives.js";

// A figure space, and a thin and a hair space, each with a joiner: none collapses, stretches or breaks a line.
// All are white space to JavaScript, so an accessibility snapshot reduces them to one space.
const BLANKS = ["\u2007", "\u2009\ufeff", "\u200a\ufeff"];
const BREAK = "\u200b";
// White space, an ideograph, or a word up to its next hyphen.
const PIECE =
  /([ \t\n\r\f]+)|[\u2e80-\ud7ff\uff00-\uffef][\u3001\u3002\uff0c]?|[^ \t\n\r\f\u2e80-\ud7ff\uff00-\uffef\u2013\u2014-]+[\u2013\u2014-]*|[^]/g;

/** @typedef {{font: string, spacing: string, transform: string, name: string}} Face */

/** @type {OffscreenCanvasRenderingContext2D | undefined} */
let ruler;
let rulerFace = "";
/** @type {Map<string, number>} */
const widths = new Map();
let fontsLoaded = 0;

export function forgetWidths() {
  widths.clear();
  rulerFace = "";
  fontsLoaded++;
}

/** @type {(style: CSSStyleDeclaration) => Face} */
export function faceOf(style) {
  const font = ["style", "weight", "size", "family"].map((part) => css(style, "font-" + part)).join(" ");
  const spacing = `${parseFloat(css(style, "letter-spacing")) || 0}px`;
  const transform = css(style, "text-transform");
  return { font, spacing, transform, name: font + spacing + transform + fontsLoaded };
}

/** @param {Face} face */
function rulerFor(face) {
  ruler ??= /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(1, 1).getContext("2d"));
  if (rulerFace !== face.name) {
    rulerFace = face.name;
    ruler.font = face.font;
    ruler.textRendering = "optimizeLegibility";
    ruler.letterSpacing = face.spacing;
    widths.clear();
  }
  return ruler;
}

/** @type {(text: string, face: Face) => number} */
function measure(text, face) {
  const context = rulerFor(face);
  let width = widths.get(text);
  if (width === undefined) widths.set(text, (width = context.measureText(text).width));
  return width;
}

/** @type {(text: string, face: Face) => boolean} */
export function hasInk(text, face) {
  const { actualBoundingBoxAscent, actualBoundingBoxDescent } = rulerFor(face).measureText(text);
  return actualBoundingBoxAscent + actualBoundingBoxDescent > 0;
}

/** @type {(word: string, transform: string) => string} */
function transformed(word, transform) {
  if (transform === "uppercase") return word.toUpperCase();
  if (transform === "lowercase") return word.toLowerCase();
  return transform === "capitalize" ? word[0].toUpperCase() + word.slice(1) : word;
}

/**
 * How many of each blank come nearest to a width.
 * @param {number} width
 * @param {number[]} units
 */
function nearestMix(width, [wide, narrow, hair]) {
  let best = { counts: [1, 0, 0], error: width - wide };
  for (let narrows = 0; narrows < 5; narrows++) {
    for (let hairs = 0; hairs < 4; hairs++) {
      const rest = width - narrows * narrow - hairs * hair;
      const wides = max(floor(rest / wide + 0.5), narrows ? 0 : 1);
      const error = rest - wides * wide;
      if (abs(error) < abs(best.error) - 0.02) best = { counts: [wides, narrows, hairs], error };
    }
  }
  return best;
}

/** @type {(text: string, face: Face) => string} */
export function fillerFor(text, face) {
  const units = BLANKS.map((blank) => measure(blank, face));
  if (units[0] < 0.1) return " ";
  let owed = 0;
  let inWord = false;
  return text.replace(PIECE, (piece, space, start) => {
    const lead = inWord ? BREAK : "";
    inWord = !space;
    if (space) return space;
    // Fonts kern some letters against the spaces beside them.
    const [left, right] = [text[start - 1], text[start + piece.length]].map((side) => (side === " " ? side : ""));
    const width =
      measure(left + transformed(piece, face.transform) + right, face) - (left + right).length * measure(" ", face);
    const { counts, error } = nearestMix(width + owed, units);
    owed = error;

    return lead + BLANKS[0].repeat(counts[0]) + BLANKS[1].repeat(counts[1]) + BLANKS[2].repeat(counts[2]);
  });
}
