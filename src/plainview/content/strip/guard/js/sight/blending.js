// Text that a blend mode turns into the colour behind it.

import { colorOf, pixelOf, standsOut } from "../geometry/color.js";
import { ancestralBackdrop } from "./contrast.js";
import { Map } from "../page/natives.js";
import { isStackingContext } from "./stacking.js";

/** @import {Color} from "../geometry/color.js" */
/** @import {Look} from "./look.js" */
/** @import {Scene} from "./scene.js" */

/** @type {Map<string, Color>} */
const mixtures = new Map();

/** @type {(mode: string, top: Color, under: Color) => Color} */
export function mixed(mode, top, under) {
  const key = `${mode} ${top} ${under}`;
  const mixture =
    mixtures.get(key) ??
    pixelOf((context) => {
      context.fillStyle = `rgba(${under})`;
      context.fillRect(0, 0, 1, 1);
      context.globalCompositeOperation = /** @type {any} */ (mode === "plus-lighter" ? "lighter" : mode);
      context.fillStyle = `rgba(${top})`;
      context.fillRect(0, 0, 1, 1);
    });
  if (mixtures.size > 4096) mixtures.clear();
  mixtures.set(key, mixture);
  return mixture;
}

/**
 * An element blends only with what its own stacking context has painted, which a bare canvas is no part of.
 * @param {Look} blender
 */
function reachesGround(blender) {
  for (let outer = blender.parent; outer; outer = outer.parent) {
    if (outer.ground === outer && outer.fill.startsWith("rgb(")) return true;
    if (isStackingContext(outer) || outer.blender === outer) return false;
  }
  return false;
}

/**
 * For text that has only its ancestors' backgrounds behind it.
 * @type {(look: Look, scene: Scene) => boolean}
 */
export function blendsAway(look, scene) {
  const { blender } = look;
  if (!blender || look.get("text-shadow") !== "none" || !reachesGround(blender)) return false;
  const behind = ancestralBackdrop(blender.parent, scene);
  const around = ancestralBackdrop(look, scene);
  const ink = colorOf(look.ink, look.tint);
  if (!behind || !around || !ink[3]) return false;
  const mode = blender.get("mix-blend-mode");
  const hasGround = look.ground?.isWithin(blender);
  return behind.every((under) =>
    (hasGround ? around.map((color) => mixed(mode, color, under)) : [under]).every(
      (ground) => !standsOut(mixed(mode, ink, under), look.opacity, ground),
    ),
  );
}
