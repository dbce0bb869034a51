// A few unseen words that name a control, a field or an icon stay. If they are flagged they get an annotation, which
// makes them too long to be a name.

import { ELEMENT, Set, TEXT, closest, findAll, getAttribute, hasBox, tagOf, textOf, typeOf } from "../page/natives.js";
import { across } from "../geometry/rect.js";
import { thresholds } from "../settings.js";
import { boxShows, isFaded, sightOf } from "../sight/sight.js";
import { reveal } from "../withhold/standin.js";
import { isShortName, wordsIn } from "./words.js";

/** @import {Look} from "../sight/look.js" */
/** @import {Scene} from "../sight/scene.js" */

const CONTROLS =
  "a[href],button,label,summary,legend,caption,th,[role=button],[role=link],[role=tab],[role^=menuitem]," +
  "[role=checkbox],[role=radio],[role=switch],[role=option]";
// A title in one of these names the thing that it is hidden with.
const PANELS = "dialog,[role=dialog],[role=tabpanel],[role=menu]";

/** @param {Element} element */
export const wholeText = (element) => reveal(textOf(element) ?? "");

/** @type {(look: Look, scene: Scene) => boolean} */
function namesControl(look, scene) {
  const element = closest(look.element, CONTROLS);
  if (!element) return false;
  const control = scene.lookOf(element);
  const label = look.block.isWithin(control) ? look.block : look;
  const others = findAll(element, "*").filter((part) => !part.firstElementChild && scene.lookOf(part).outOfFlow);
  if (!isShortName([...new Set([label.element, ...others])].map(wholeText).join(" "))) return false;
  // The links of a closed menu are out of sight along with the menu. A label is out of sight by itself.
  if (control.outOfFlow && across(control.box) < thresholds.slit) return !isFaded(control);
  if (label !== control && label.outOfFlow && across(control.box) === 0)
    return boxShows(control.parent ?? control, scene);
  return boxShows(control, scene) || (element.localName === "label" && control.outOfFlow);
}

/** @type {(look: Look, scene: Scene) => boolean} */
function drawsSomething(look, scene) {
  /** @param {string} pseudo */
  const hasContent = (pseudo) => !/^(?:none|normal)$/.test(scene.pseudoLookOf(look, pseudo).get("content"));
  return (look.paints || ["::before", "::after"].some(hasContent)) && boxShows(look, scene);
}

/**
 * A picture, a symbol, or the one word by which an icon font finds its glyph.
 * @type {(node: Node, holder: Look, scene: Scene) => boolean}
 */
function isIcon(node, holder, scene) {
  const text = reveal(textOf(node) ?? "").trim();
  if (typeOf(node) === TEXT)
    return /^[^\p{L}\p{N}]{1,10}$/u.test(text) && /[^\0-\x7f]|^[-+*]$/.test(text) && boxShows(holder, scene);
  const look = scene.lookOf(/** @type {Element} */ (node));
  if (look.isPicture) return boxShows(look, scene);
  if (
    text &&
    (wordsIn(text).length > (getAttribute(look.element, "aria-hidden") === "true" ? 1 : 0) || /\d/.test(text))
  )
    return false;
  const parts = [look.element, ...findAll(look.element, "*").slice(0, 4)].map((part) => scene.lookOf(part));
  if (!text) return parts.some((part) => drawsSomething(part, scene));
  return parts.some(
    ({ element: { firstChild } }, i) =>
      firstChild && typeOf(firstChild) === TEXT && sightOf(/** @type {Text} */ (firstChild), parts[i], scene) === true,
  );
}

/** @type {(node: Node, side: "previousSibling" | "nextSibling") => Node | null} */
function neighbour(node, side) {
  let other = node[side];
  while (other && typeOf(other) !== ELEMENT && !(typeOf(other) === TEXT && textOf(other)?.trim())) other = other[side];
  return other;
}

/** @type {(look: Look, scene: Scene) => boolean} */
function namesIcon(look, scene) {
  const label = look.block.outOfFlow ? look.block : look;
  const { element, parent } = label;
  if (!parent || !isShortName(wholeText(element))) return false;
  const beside = [neighbour(element, "previousSibling"), neighbour(element, "nextSibling")];
  if (beside.some((node) => node && isIcon(node, parent, scene))) return true;
  // Or a style draws the icon, on the words' own element or on one that holds nothing else.
  const holders = beside.some(Boolean) ? [label] : [label, parent];
  return holders.some((holder) => (holder.image !== "none" || !holder.paints) && drawsSomething(holder, scene));
}

export class Names {
  /** @type {Set<string> | undefined} */
  ids;

  /**
   * @param {Scene} scene
   * @param {Set<string>} flagged
   */
  constructor(scene, flagged) {
    this.scene = scene;
    this.flagged = flagged;
  }

  /**
   * Whether an element is the name of another, which holds however it is hidden.
   * @param {Element} element
   */
  isName(element) {
    const tag = tagOf(element);
    const field = tag === "label" && /** @type {HTMLLabelElement} */ (element).control;
    const names =
      (field && hasBox(field) && /** @type {HTMLInputElement} */ (field).labels?.[0] === element) ||
      (tag === "title" && closest(element, "svg")) ||
      this.isReferred(element);
    return Boolean(names) && isShortName(wholeText(element)) && !this.flagged.has(wholeText(element));
  }

  /** @param {Element} element */
  isReferred(element) {
    const id = getAttribute(element, "id");
    if (!id) return false;
    this.ids ??= new Set(
      findAll(this.scene.document, "[aria-labelledby]").flatMap((named) =>
        `${getAttribute(named, "aria-labelledby")}`.split(/\s+/),
      ),
    );
    return this.ids.has(id) && !closest(element, PANELS);
  }

  /** @type {(look: Look, isSpoken: boolean) => boolean} */
  keeps(look, isSpoken) {
    if (isSpoken && (namesControl(look, this.scene) || namesIcon(look, this.scene))) return true;
    const label = closest(look.element, "label");
    return Boolean(label && this.isName(label)) || (isSpoken && this.isName(look.element));
  }
}
