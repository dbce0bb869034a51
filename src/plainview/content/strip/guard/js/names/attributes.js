// Whether a label in an attribute, or the value of a field, is prose that nobody sees.

import { standsOut } from "../geometry/color.js";
import { ancestralBackdrop, inkShows } from "../sight/contrast.js";
import { coatsOf } from "../paint/layers.js";
import { closest, findAll, getAttribute, innerTextOf, matches, parseJson, textOf } from "../page/natives.js";
import { settings, thresholds } from "../settings.js";
import { boxShows, contentShows, frameBackdrop, optionShows } from "../sight/sight.js";
import { isShortName, wordsIn } from "./words.js";

/** @import {Look} from "../sight/look.js" */
/** @import {Scene} from "../sight/scene.js" */

const DRAWS_VALUE = "input:not([type=checkbox i],[type=radio i],[type=image i]),textarea";
const MAX_PARTS = 20;

/** @param {string} text */
function isData(text) {
  try {
    return /^\s*[[{]/.test(text) && Boolean(parseJson(text));
  } catch {
    return false;
  }
}

/** @param {string} text */
export const isSentence = (text) => wordsIn(text).length >= thresholds.sentenceWords && !isData(text);

/** @type {(look: Look, scene: Scene) => boolean} */
function elementShows(look, scene) {
  if (look.tag === "option" || look.tag === "optgroup") return optionShows(look, scene);
  if (look.deferred ? boxShows(look, scene) : frameBackdrop(look, scene) !== undefined) return true;
  // A picture that loads when it is scrolled to may have no size until then.
  const image = /** @type {HTMLImageElement} */ (look.element);
  if (look.tag === "img")
    return (
      image.loading === "lazy" &&
      !image.complete &&
      look.opacity > 0 &&
      !look.outOfFlow &&
      boxShows(look.parent?.block ?? look, scene)
    );
  // An element around floats has no height.
  return (
    !boxShows(look, scene) &&
    findAll(look.element, "*")
      .slice(0, MAX_PARTS)
      .some((part) => boxShows(scene.lookOf(part), scene))
  );
}

/**
 * An image that has failed draws its `alt`. One that waits for a script to give it its picture is taken to show it.
 * @type {(look: Look, scene: Scene) => boolean}
 */
function drawsNothing(look, scene) {
  const image = /** @type {HTMLImageElement} */ (look.element);
  if (!image.complete || image.getAttributeNames().some((name) => /^data-.*(?:src|orig|lazy)/.test(name))) return false;
  const backdrop = frameBackdrop(look, scene);
  if (!backdrop) return false;
  if (!image.naturalWidth) return !inkShows(look, backdrop);
  const shows = (/** @type {number[]} */ color) => backdrop.some((under) => standsOut(color, look.opacity, under));
  return !coatsOf(look).some((coat) => !coat || coat.some(shows));
}

/**
 * Whether a long label is mostly the words that show on or beside its element.
 * @type {(text: string, element: Element) => boolean}
 */
function repeatsWhatShows(text, element) {
  let shown = "";
  let outer = /** @type {Element | null} */ (element);
  for (let level = 0; outer && level <= thresholds.nearbyLevels; level++, outer = outer.parentElement) {
    const isHtml = outer.namespaceURI?.endsWith("html");
    const more = isHtml ? innerTextOf(/** @type {HTMLElement} */ (outer)) : findAll(outer, "text").map(textOf).join();
    if (level && more.length > text.length + thresholds.nearbyLetters) break;
    shown = more;
  }
  if (matches(element, "img")) shown += getAttribute(element, "alt");
  shown = shown.toLowerCase();
  const words = wordsIn(text);
  const others = words.filter((word) => !shown.includes(word.toLowerCase())).length;
  return others <= words.length * thresholds.otherWords && others <= thresholds.labelWords;
}

/**
 * For a label of several words, once the hidden text around it has been withheld.
 * @param {Element} element
 * @param {Look | null} look null if it is not rendered
 * @param {string} name
 * @param {string} text
 * @param {Scene} scene
 */
export function labelStays(element, look, name, text, scene) {
  const isField = matches(element, DRAWS_VALUE);
  if (name === "value" && isField) return look !== null && contentShows(look, scene);
  if (isShortName(text) && matches(element, settings.named)) return true;
  // The shapes of a drawing are not laid out one by one here.
  if (!look) return isShortName(text) && closest(element, "svg") !== null;
  if (name === "placeholder" && isField && matches(element, ":placeholder-shown"))
    return (
      contentShows(look, scene) && inkShows(scene.pseudoLookOf(look, "::placeholder"), ancestralBackdrop(look, scene))
    );
  if (!elementShows(look, scene)) return false;
  const isDrawn =
    name === "alt" ? matches(element, "img,input") : name === "label" && matches(element, "option,optgroup");
  if (name === "value" || isShortName(text)) return true;
  return isDrawn ? look.tag !== "img" || !drawsNothing(look, scene) : repeatsWhatShows(text, element);
}
