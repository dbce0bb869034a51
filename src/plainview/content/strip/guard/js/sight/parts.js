// The parts of a text node that don't show, although some of it does.

import { clipsOf, reach } from "./clip.js";
import { dataOf, floor, lineBoxes, textBox } from "../page/natives.js";
import { across, encloses, overlaps, plainRect, rect } from "../geometry/rect.js";
import { MARKS, thresholds } from "../settings.js";
import { colouredFirstLine, inked, isClipped, isPainted, neighbours } from "./sight.js";
import { STAND_IN, reveal } from "../withhold/standin.js";
import { wordsIn } from "../names/words.js";

/** @import {Look} from "./look.js" */
/** @import {Rect} from "../geometry/rect.js" */
/** @import {Scene} from "./scene.js" */
/** @import {Stretch} from "../withhold/withhold.js" */

// A run of letters that is longer than this may be cut anywhere, since some scripts write no spaces.
const LONGEST_WORD = 24;
const GAPS = " \t\n";

/**
 * Whether what is true of a box as a whole may be untrue of some part of it.
 * @type {(look: Look, whole: Rect, scene: Scene, lines?: () => Rect[]) => boolean}
 */
function isUneven(look, whole, scene, lines) {
  const box = inked(whole);
  const { left, top, right, bottom } = box;
  const clips = clipsOf(look, scene);
  if (!across(reach(rect(left, top, left + 1, top + 1), clips))) return true;
  if (!across(reach(rect(right - 1, bottom - 1, right, bottom), clips))) return true;
  if (right > scene.screenClip.port.right + thresholds.emptyStretch || colouredFirstLine(look, whole, scene))
    return true;
  const { ground } = look;
  const others = neighbours(look, box, scene);
  if (ground && ground !== scene.canvas && clips[0].owner !== ground) others.push(ground);
  const edges = others.filter((painter) => overlaps(painter.box, box) && !encloses(painter.box, box));
  // The bounds of a paragraph take in its floats and its other inline elements, which its lines don't touch.
  return edges.length > 0 && (!lines || lines().some((line) => edges.some((painter) => overlaps(painter.box, line))));
}

/**
 * For a text that has just been found to show.
 * @type {(text: Text, look: Look, scene: Scene) => boolean}
 */
export function mayShowInPart(text, look, scene) {
  const box = dataOf(text).length > 2 * thresholds.sentenceWords && scene.lastTextBox;
  return Boolean(
    box && (scene.lastIsPatchy || isUneven(look, box, scene, () => [...lineBoxes(text)].map(plainRect).map(inked))),
  );
}

/** @type {(data: string, start: number, end: number) => number} */
function placeToCut(data, start, end) {
  const middle = floor((start + end) / 2);
  for (let step = 0; step <= LONGEST_WORD / 2 || (end - start <= LONGEST_WORD && step < LONGEST_WORD); step++) {
    const place = [middle + step, middle - step].find((at) => at > start && at < end && GAPS.includes(data[at]));
    if (place) return place;
  }
  if (end - start <= LONGEST_WORD) return 0;
  return /[\udc00-\udfff]/.test(data[middle]) ? middle + 1 : middle;
}

/**
 * Found by halving, so the cost follows the number of edges and not the length of the text.
 * @type {(text: Text, look: Look, scene: Scene) => Stretch[]}
 */
export function unseenStretches(text, look, scene) {
  const data = dataOf(text);
  /** @type {Stretch[]} */
  const found = [];
  let isOpen = false;
  /** @type {(start: number, end: number) => void} */
  function search(start, end) {
    while (start < end && GAPS.includes(data[start])) start++;
    while (start < end && GAPS.includes(data[end - 1])) end--;
    if (start === end) return;
    const box = plainRect(textBox(text, start, end));
    const isOut = isClipped(look, box, scene);
    const mayDiffer = () => isUneven(look, box, scene) || (isPainted(text, look, box, scene) && scene.lastIsPatchy);
    const cut = !isOut && mayDiffer() && placeToCut(data, start, end);
    if (cut) {
      search(start, cut);
      search(cut, end);
      return;
    }
    const isUnseen = isOut || !isPainted(text, look, box, scene);
    if (isUnseen && isOpen) found[found.length - 1][1] = end;
    else if (isUnseen) found.push([start, end]);
    isOpen = isUnseen;
  }
  search(0, data.length);
  return found;
}

/**
 * Without the halves of an annotation or a stand-in. A few words are left, as after the ellipsis in a table's cell.
 * @type {(data: string, stretches: Stretch[]) => Stretch[]}
 */
export function worthWithholding(data, stretches) {
  for (const { 0: unit, index } of [...data.matchAll(MARKS), ...data.matchAll(STAND_IN)]) {
    const isInside = (/** @type {number} */ offset) => offset > index && offset < index + unit.length;
    stretches = stretches.map(([start, end]) => [
      isInside(start) ? index + unit.length : start,
      isInside(end) ? index : end,
    ]);
  }
  const left = stretches.filter(([start, end]) => start < end);
  const words = wordsIn(reveal(left.map(([start, end]) => data.slice(start, end)).join(" ")));
  return words.length < thresholds.sentenceWords ? [] : left;
}
