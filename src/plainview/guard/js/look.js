// How one element, or one of its pseudo-elements, is styled. A look lasts for one pass over the page.

import { CLEAR, colorsIn } from "./color.js";
import { Set, animationsOf, boxOf, css, documentOf, getAttribute, getComputedStyle, matches, max } from "./natives.js";
import { clientHeightOf, clientWidthOf, parseFloat, tagOf, viewOf } from "./natives.js";
import { plainRect, rect } from "./rect.js";
import { filterErases, maskErases } from "./references.js";

/** @import {Rect} from "./rect.js" */
/** @import {Clip} from "./clip.js" */
/** @import {Step} from "./stacking.js" */

export const PICTURES = new Set(["img", "video", "canvas", "iframe", "embed", "object", "svg", "image"]);
export const SHAPES = new Set(["rect", "circle", "ellipse", "path", "polygon", "use"]);
export const SVG_TEXT = new Set(["text", "tspan", "textPath"]);
const CONTAINS_FIXED = ["transform", "translate", "scale", "rotate", "perspective", "filter", "backdrop-filter"];
const SIDES = ["top", "right", "bottom", "left"];
const RECOLOURING = /\b(?:brightness|contrast|grayscale|hue-rotate|invert|saturate|sepia)\([^)]*\)/g;
// An element that will have faded in by then counts as shown already.
const FADE_IN_MS = 1500;

/**
 * The opacity at which a short, running animation leaves an element.
 * @param {Element} element
 */
function comingOpacity(element) {
  let opacity = 0;
  for (const animation of animationsOf(element)) {
    const effect = /** @type {KeyframeEffect} */ (animation.effect);
    const { endTime, localTime, direction } = effect.getComputedTiming();
    if (animation.playState !== "running" || animation.playbackRate < 1 || direction !== "normal") continue;
    if (!(Number(endTime) - Number(localTime) < FADE_IN_MS)) continue;
    opacity = max(opacity, Number(effect.getKeyframes().at(-1)?.opacity) || 0);
  }
  return opacity;
}

export class Look {
  /** @type {number} */
  depth;
  /** @type {Look} the element whose lines this one's text runs in */
  block;
  /** @type {number} */
  opacity;
  /** @type {number} */
  blur;
  /** @type {string} filters that change colours, innermost first */
  tint;
  /** @type {boolean} whether it is in content that the browser lays out only when it is needed */
  deferred;
  /** @type {Look | null} the nearest element, this one included, whose back is not drawn */
  card;
  /** @type {Look | null} the nearest element, this one included, that has a blend mode */
  blender;
  /** @type {Look | null} the nearest element, this one included, that has a background */
  ground;
  /** @type {Look | null} the same, leaving this one out */
  under;
  /** @type {boolean} whether a negative z-index may put it behind an ancestor's background */
  sunken;
  /** @type {Rect | undefined} */
  measured;
  /** @type {Clip[] | undefined} */
  clips;
  /** @type {Step[] | undefined} */
  groups;
  /** @type {boolean | undefined} */
  knownToContainFixed;
  /** @type {number | undefined} */
  knownFontSize;
  /** @type {boolean | undefined} */
  knownToLackGlyphs;
  /** @type {string | undefined} */
  knownInk;
  /** @type {boolean | undefined} */
  knownToFillOnlyText;

  /**
   * @param {Element} element
   * @param {Look | null} parent
   * @param {string} [pseudo]
   */
  constructor(element, parent, pseudo) {
    this.element = element;
    this.parent = parent;
    this.pseudo = pseudo;
    this.tag = pseudo ?? tagOf(element);
    this.depth = parent ? parent.depth + 1 : 0;
    this.style = getComputedStyle(element, pseudo);
    /** @type {string} */
    this.display = parent && !parent.rendersContent ? "none" : this.get("display") || "none";
    this.rendersContent = this.display !== "none";
    this.block = parent && (this.display === "inline" || this.display === "contents") ? parent.block : this;
    this.position = "static";
    this.inTopLayer = false;
    this.opacity = parent?.opacity ?? 1;
    this.blur = parent?.blur ?? 0;
    this.tint = parent?.tint ?? "";
    this.deferred = parent?.deferred ?? false;
    this.card = parent?.card ?? null;
    this.blender = parent?.blender ?? null;
    this.sunken = parent?.sunken ?? false;
    this.fill = CLEAR;
    this.image = "none";
    this.ground = this.under = this.inheritedGround();
    if (this.rendersContent && this.display !== "contents") this.readBox();
  }

  /** @param {string} property */
  get(property) {
    return css(this.style, property);
  }

  /** The background of an inline element is not painted behind a block inside it. */
  inheritedGround() {
    let ground = this.parent?.ground ?? null;
    if (ground?.display !== "inline" || /^(?:inline|contents|ruby)/.test(this.display)) return ground;
    if (this.get("position") === "absolute") return ground;
    while (ground?.display === "inline" && ground.block === this.parent?.block) ground = ground.under;
    return ground;
  }

  readBox() {
    this.position = this.get("position");
    this.inTopLayer = this.outOfFlow && !this.pseudo && matches(this.element, ":modal,:popover-open");
    if (this.position !== "static" && this.get("z-index").startsWith("-")) this.sunken = true;
    if (this.inTopLayer) {
      this.opacity = 1;
      this.blur = 0;
      this.tint = "";
    }
    const opacity = +this.get("opacity");
    this.opacity *= opacity < 0.3 && !this.pseudo ? max(opacity, comingOpacity(this.element)) : opacity;
    this.readEffects();
    this.fill = this.get("background-color");
    this.image = this.get("background-image");
    if (this.outOfFlow && this.fill === CLEAR) this.fill = this.solidBorder();
    const hasBackground = this.fill !== CLEAR || this.image !== "none";
    if (hasBackground && (this.depth < 2 || this.get("visibility") === "visible")) this.ground = this;
    if (this.display === "inline") return;
    const skipping = this.get("content-visibility");
    if (skipping === "hidden") this.rendersContent = false;
    if (skipping === "auto" || (this.tag === "details" && getAttribute(this.element, "open") === null)) {
      this.deferred = true;
    }
    if (this.get("backface-visibility") === "hidden") this.card = this;
  }

  /** The colour of a border that leaves no room inside it. */
  solidBorder() {
    if (!/\d\dpx/.test(this.get("border-width"))) return CLEAR;
    const sides = SIDES.filter((side) => parseFloat(this.get(`border-${side}-width`)) > 0);
    const [paint, other] = new Set(sides.map((side) => this.get(`border-${side}`).replace(/^\S+ /, "")));
    const isFull = !this.pseudo && !(clientWidthOf(this.element) && clientHeightOf(this.element));
    return isFull && !other && paint.startsWith("solid rgb") ? paint.slice("solid ".length) : CLEAR;
  }

  readEffects() {
    const filter = this.get("filter");
    if (filter !== "none") {
      for (const [, amount] of filter.matchAll(/opacity\(([^)]+)/g)) this.opacity *= +amount;
      for (const [, radius] of filter.matchAll(/blur\(([^)]+)/g)) this.blur += parseFloat(radius);
      if (filterErases(this.element, filter)) this.opacity = 0;
      this.tint = `${filter.match(RECOLOURING)?.join(" ") ?? ""} ${this.tint}`.trim();
    }
    if (this.get("mix-blend-mode") !== "normal") this.blender = this;
    const mask = this.get("mask-image");
    if (mask === "none") return;
    if (maskErases(this.element, mask)) this.opacity = 0;
    if (
      this.get("mask-size")
        .split(",")
        .every((size) => /(?:^| )0(?:px|%)/.test(size))
    )
      this.opacity = 0;
    if (mask.includes("gradient(") && !mask.includes("url(")) {
      const byLuminance = this.get("mask-mode") === "luminance";
      const strengths = colorsIn(mask).map(
        ([red, green, blue, alpha]) => alpha * (byLuminance ? max(red, green, blue) / 255 : 1),
      );
      this.opacity *= max(...strengths);
    }
  }

  get fontSize() {
    return (this.knownFontSize ??= parseFloat(this.get("font-size")));
  }

  get lacksGlyphs() {
    return (this.knownToLackGlyphs ??=
      this.get("visibility") !== "visible" || this.get("-webkit-text-security") !== "none");
  }

  get ink() {
    return (this.knownInk ??= this.get("-webkit-text-fill-color"));
  }

  get fillsOnlyText() {
    return (this.knownToFillOnlyText ??= this.get("background-clip") === "text");
  }

  get keepsSpaces() {
    return this.get("white-space-collapse") !== "collapse";
  }

  get outOfFlow() {
    return this.position === "absolute" || this.position === "fixed";
  }

  get paints() {
    return this.ground === this || (this.rendersContent && (PICTURES.has(this.tag) || SHAPES.has(this.tag)));
  }

  get containsFixed() {
    return (this.knownToContainFixed ??=
      CONTAINS_FIXED.some((property) => this.get(property) !== "none") ||
      /paint|layout|strict|content|transform|filter/.test(this.get("contain") + this.get("will-change")));
  }

  /**
   * The ancestor in which an out-of-flow element is placed. Null is the page or the viewport.
   * @returns {Look | null}
   */
  get container() {
    let look = this.inTopLayer || this.pseudo === "::backdrop" ? null : this.parent;
    while (look && !(this.position === "absolute" && look.position !== "static") && !look.containsFixed) {
      look = look.parent;
    }
    return look;
  }

  /** @returns {Rect} */
  get box() {
    return (this.measured ??= this.pseudo ? this.pseudoBox() : plainRect(boxOf(this.element)));
  }

  /** A pseudo-element can't be measured, but one that is out of flow has its place and size resolved. */
  pseudoBox() {
    const host = /** @type {Look} */ (this.parent).box;
    if (this.pseudo === "::details-content" && this.get("height") === "0px") return { ...host, top: host.bottom };
    if (!this.outOfFlow) return host;
    const view = /** @type {Window & typeof globalThis} */ (viewOf(/** @type {Document} */ (documentOf(this.element))));
    const page = this.position === "fixed" ? rect(0, 0, 0, 0) : rect(-view.scrollX, -view.scrollY, 0, 0);
    const { left, top } = this.container?.box ?? page;
    const [x, y, width, height] = ["left", "top", "width", "height"].map((name) => parseFloat(this.get(name)) || 0);
    return rect(left + x, top + y, left + x + width, top + y + height);
  }

  /** @param {Look} other */
  isWithin(other) {
    /** @type {Look | null} */
    let look = this;
    while (look && look.depth > other.depth) look = look.parent;
    return look === other;
  }
}
