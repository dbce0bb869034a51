// Text that scrolling could reach, but only across thousands of empty pixels.

import { clipsOf, scrollerOf } from "./clip.js";
import { boxOf } from "../page/natives.js";
import { thresholds } from "../settings.js";

/** @import {Look} from "./look.js" */
/** @import {Rect} from "../geometry/rect.js" */
/** @import {Scene} from "./scene.js" */

const GAP = thresholds.emptyStretch;

/** @type {(box: Rect, neighbour: Rect) => boolean} */
const isFarBeyond = (box, neighbour) => box.left > neighbour.right + GAP || box.top > neighbour.bottom + GAP;

/**
 * Whether neither its parent nor a row of earlier siblings leads to an element.
 * @type {(element: Element, parent: Rect, known: Map<Element, boolean>) => boolean}
 */
function standsApart(element, parent, known) {
  const row = [];
  let apart = known.get(element);
  for (let last = element; apart === undefined;) {
    row.push(last);
    const box = boxOf(last);
    let previous = last.previousElementSibling;
    while (previous && !boxOf(previous).width) previous = previous.previousElementSibling;
    if (!isFarBeyond(box, parent)) apart = false;
    else if (!previous || isFarBeyond(box, boxOf(previous))) apart = true;
    else apart = known.get((last = previous));
  }
  for (const member of row) known.set(member, apart);
  return apart;
}

/** @type {(look: Look, box: Rect, scene: Scene) => boolean} */
export function isParked(look, box, scene) {
  const { right, bottom } = scene.screenClip.port;
  if (box.left < right + GAP && (box.top < bottom + GAP || !isFarBeyond(box, scene.body.box))) return false;
  if (scrollerOf(clipsOf(look, scene))?.owner) return false;
  if (look.display !== "contents" && !look.element.firstElementChild && isFarBeyond(box, look.box)) return true;
  for (let inner = look; inner.parent; inner = inner.parent) {
    if (inner.parent.display !== "contents" && standsApart(inner.element, inner.parent.box, scene.parked)) return true;
  }
  return false;
}
