// How one element, or one of its pseudo-elements, is styled. A look lasts for one pass over the page.

import { CLEAR } from "../geometry/color.js";
import { SHARED_PROPERTIES } from "./kin.js";
import { maskStrength } from "../paint/masks.js";
import { Set, animationsOf, boxOf, css, getAttribute, getComputedStyle, matches, max } from "../page/natives.js";
import { parseFloat, tagOf } from "../page/natives.js";
import { placementOf } from "../geometry/placement.js";
import { pixels, plainRect } from "../geometry/rect.js";
import { filterEffect, maskErases } from "./references.js";
import { thresholds } from "../settings.js";

/** @import {Halo} from "../paint/halos.js" */
/** @import {Kin} from "./kin.js" */
/** @import {Paint} from "../paint/tiles.js" */
/** @import {Placement} from "../geometry/placement.js" */
/** @import {Rect} from "../geometry/rect.js" */
/** @import {Clip} from "./clip.js" */
/** @import {Step} from "./stacking.js" */

const PICTURES = new Set(["img", "video", "canvas", "iframe", "embed", "object", "svg", "image"]);
export const SHAPES = new Set(["rect", "circle", "ellipse", "path", "polygon", "use"]);
export const SVG_TEXT = new Set(["text", "tspan", "textPath"]);
// What has this much alpha leaves nothing readable under it.
export const OPAQUE = 0.94;
// The styles of outline that have no gaps.
export const UNBROKEN = /solid|groove|ridge|inset|outset/;
const CONTAINS_FIXED = ["transform", "translate", "scale", "rotate", "perspective", "filter", "backdrop-filter"];
export const RECOLOURING = /\b(?:brightness|contrast|grayscale|hue-rotate|invert|saturate|sepia)\([^)]*\)/g;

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
    if (!(Number(endTime) - Number(localTime) < 1000 * thresholds.briefAnimation)) continue;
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
  /** @type {boolean} whether a line through its text is as thick as the letters are high */
  struckOut;
  hasHalo = false;
  mask = "none";
  /** @type {Look[] | undefined} */
  halos;
  /** @type {Halo | undefined} set if this stands for a part of another's shadow or outline */
  halo;
  /** @type {Rect | undefined} */
  measured;
  /** @type {Placement | null | undefined} */
  placement;
  /** @type {DOMMatrixReadOnly | undefined} */
  turn;
  /** @type {(Paint | undefined)[] | undefined} */
  backgrounds;
  /** @type {Clip[] | undefined} */
  clips;
  /** @type {Step[] | undefined} */
  groups;
  /** @type {boolean | undefined} */
  knownToContainFixed;
  /** @type {boolean | undefined} */
  knownToBeOval;
  /** @type {CSSStyleDeclaration | undefined} */
  knownStyle;
  /** @type {number | undefined} */
  knownFontSize;
  /** @type {boolean | undefined} */
  knownToLackGlyphs;
  /** @type {string | undefined} */
  knownInk;
  /** @type {string | undefined} */
  knownBackgroundClip;

  /**
   * @param {Element} element
   * @param {Look | null} parent
   * @param {string} [pseudo]
   * @param {Kin} [kin]
   */
  constructor(element, parent, pseudo, kin) {
    this.kin = kin;
    this.element = element;
    this.parent = parent;
    this.pseudo = pseudo;
    this.tag = pseudo ?? tagOf(element);
    this.depth = parent ? parent.depth + 1 : 0;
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
    this.struckOut = parent?.struckOut ?? false;
    this.fill = CLEAR;
    this.image = "none";
    this.ground = this.under = this.inheritedGround();
    if (this.rendersContent && this.display !== "contents") this.readBox();
  }

  get style() {
    return (this.knownStyle ??= getComputedStyle(this.element, this.pseudo));
  }

  /** @param {string} property */
  get(property) {
    let value = this.kin?.values.get(property);
    if (value !== undefined) return value;
    value = css(this.style, property);
    if (this.kin && SHARED_PROPERTIES.has(property)) this.kin.values.set(property, value);
    return value;
  }

  /** The background of an inline element is not painted behind a block inside it. */
  inheritedGround() {
    let ground = this.parent?.ground ?? null;
    if (ground?.display !== "inline" || /^(?:inline|contents|ruby|table-)/.test(this.display)) return ground;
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
    this.readDecoration();
    this.fill = this.get("background-color");
    this.image = this.get("background-image");
    const hasBackground = this.fill !== CLEAR || this.image !== "none";
    if (hasBackground && (this.depth < 2 || this.get("visibility") === "visible")) this.ground = this;
    if (this.display === "inline") return;
    const skipping = /table(?!-cell)|ruby/.test(this.display) ? "visible" : this.get("content-visibility");
    if (skipping === "hidden") this.rendersContent = false;
    if (skipping === "auto" || (this.tag === "details" && getAttribute(this.element, "open") === null)) {
      this.deferred = true;
    }
    if (this.get("backface-visibility") === "hidden") this.card = this;
  }

  readDecoration() {
    this.hasHalo =
      this.get("box-shadow") !== "none" ||
      UNBROKEN.test(this.get("outline-style")) ||
      (this.outOfFlow && (this.get("backdrop-filter") !== "none" || /[6-9]px|\d\dpx/.test(this.get("border-width"))));
    if (this.struckOut)
      this.struckOut =
        !this.isPicture && !this.outOfFlow && !this.display.startsWith("inline-") && this.get("float") === "none";
    if (this.get("text-decoration-line").includes("line-through") && this.get("text-decoration-style") === "solid") {
      const isThick = pixels(this.get("text-decoration-thickness"), this.fontSize) >= 0.8 * this.fontSize;
      this.struckOut ||= isThick && this.get("text-decoration-color").startsWith("rgb(");
    }
  }

  readEffects() {
    const filter = this.get("filter");
    if (filter !== "none") {
      for (const [, amount] of filter.matchAll(/opacity\(([^)]+)/g)) this.opacity *= +amount;
      for (const [, radius] of filter.matchAll(/blur\(([^)]+)/g)) this.blur += parseFloat(radius);
      const { opacity, blur, tint } = filterEffect(this.element, filter);
      this.opacity *= opacity;
      this.blur += blur;
      this.tint = `${filter.match(RECOLOURING)?.join(" ") ?? tint} ${this.tint}`.trim();
    }
    if (this.get("mix-blend-mode") !== "normal") this.blender = this;
    const border = this.get("-webkit-mask-box-image-source");
    if (border.includes("gradient(")) this.opacity *= maskStrength(this, border);
    const mask = (this.mask = this.get("mask-image"));
    if (mask === "none") return;
    if (maskErases(this.element, mask)) this.opacity = 0;
    if (
      this.get("mask-size")
        .split(",")
        .every((size) => /(?:^| )0(?:px|%)/.test(size))
    )
      this.opacity = 0;
    this.opacity *= maskStrength(this, mask);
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

  get backgroundClip() {
    return (this.knownBackgroundClip ??= this.get("background-clip"));
  }

  get fillsOnlyText() {
    return this.backgroundClip === "text";
  }

  get keepsSpaces() {
    return this.get("white-space-collapse") !== "collapse";
  }

  get outOfFlow() {
    return this.position === "absolute" || this.position === "fixed";
  }

  get isPicture() {
    return PICTURES.has(this.tag);
  }

  get paints() {
    return this.ground === this || (this.rendersContent && (this.isPicture || SHAPES.has(this.tag)));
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

  /** One that is in the flow can't be measured. */
  pseudoBox() {
    const host = /** @type {Look} */ (this.parent).box;
    if (this.pseudo === "::details-content" && this.get("height") === "0px") return { ...host, top: host.bottom };
    const place = placementOf(this);
    return place ? place.bounds(place.box) : host;
  }

  /** @param {Look} other */
  isWithin(other) {
    /** @type {Look | null} */
    let look = this;
    while (look && look.depth > other.depth) look = look.parent;
    return look === other;
  }
}
