// Points that stand for a box, where no rectangle can say what covers it or what lies behind it.

import { abs, max } from "../page/natives.js";
import { keepsUpright } from "./placement.js";
import { across, down } from "./rect.js";

/** @import {Point, Rect} from "./rect.js" */

// Steps of these shares fill a square evenly however few are taken, and fall in with no pattern.
const [STEP_ACROSS, STEP_DOWN] = [0.7548776662, 0.569840291];

/**
 * The sides of the turned rectangle that has the bounds `box`. Near 45 degrees many have, so it is taken for one line.
 * @type {(box: Rect, turn: DOMMatrixReadOnly, lineHeight: number) => number[]}
 */
function turnedSize(box, turn, lineHeight) {
  const [a, b, c, d] = [turn.a, turn.b, turn.c, turn.d].map(abs);
  const [width, height, spread] = [across(box), down(box), a * d - b * c];
  if (abs(spread) < 0.3 * (a * d + b * c)) return [(width + height - (c + d) * lineHeight) / (a + b), lineHeight];
  return [(d * width - c * height) / spread, (a * height - b * width) / spread];
}

/**
 * Gives the point of each number from 0 up.
 * @param {Rect} box
 * @param {DOMMatrixReadOnly} [turn] how the content is turned whose bounds `box` is
 * @param {number} [lineHeight]
 * @returns {(index: number) => Point}
 */
export function pointsIn(box, turn, lineHeight = 0) {
  const isTurned = turn && !keepsUpright(turn);
  const { a, b, c, d } = isTurned ? turn : { a: 1, b: 0, c: 0, d: 1 };
  const size = isTurned ? turnedSize(box, turn, lineHeight) : [across(box), down(box)];
  // A sliver at the edge shows no letter.
  const [width, height] = size.map((side) => max(side - 2, 0) || 0);
  const [middleX, middleY] = [(box.left + box.right) / 2, (box.top + box.bottom) / 2];
  return (index) => {
    const x = (((0.5 + index * STEP_ACROSS) % 1) - 0.5) * width;
    const y = (((0.5 + index * STEP_DOWN) % 1) - 0.5) * height;
    return { x: middleX + a * x + c * y, y: middleY + b * x + d * y };
  };
}
