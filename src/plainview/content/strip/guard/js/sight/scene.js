// One document at one moment: the looks of its elements, its viewport, and where its painted boxes are.

import { axisTravel } from "./clip.js";
import { colorOf } from "../geometry/color.js";
import { halosOf } from "../paint/halos.js";
import { Kin } from "./kin.js";
import { Look } from "./look.js";
import {
  Map,
  Set,
  bodyOf,
  clientHeightOf,
  clientWidthOf,
  findAll,
  floor,
  getAttribute,
  heightOf,
} from "../page/natives.js";
import {
  htmlOf,
  isConnected,
  matchMedia,
  scrollHeightOf,
  scrollWidthOf,
  scrollXOf,
  scrollYOf,
} from "../page/natives.js";
import { scrollingElementOf, widthOf } from "../page/natives.js";
import { rect } from "../geometry/rect.js";
import { renderedParent } from "../geometry/tree.js";

/** @import {Clip} from "./clip.js" */
/** @import {Color} from "../geometry/color.js" */
/** @import {Kinship} from "./kin.js" */
/** @import {Realm} from "../page/patch.js" */
/** @import {Rect} from "../geometry/rect.js" */
/** @typedef {{element: Element, pseudo?: string}} Painter */

const BAND_HEIGHT = 128;
const MAX_BANDS = 24;
const HAS_DETAILS_CONTENT = CSS.supports("selector(::details-content)");
const PAINTER_KINDS = [undefined, "::before", "::after", "::backdrop"];

/** Painted boxes by their height on the page. It outlives a scene, so it only says where to look. */
export class PainterIndex {
  /** @type {Map<number, Map<Element, Painter>>[]} one for each kind of painter */
  bands = PAINTER_KINDS.map(() => new Map());

  /** @type {(look: Look, scrollY: number) => void} */
  add({ element, pseudo, box, position }, scrollY) {
    const bands = this.bands[PAINTER_KINDS.indexOf(pseudo)];
    let [first, last] = [floor((box.top + scrollY) / BAND_HEIGHT), floor((box.bottom + scrollY) / BAND_HEIGHT)];
    if (position === "fixed" || last - first > MAX_BANDS) first = last = Infinity;
    const painter = { element, pseudo };
    for (let band = first, left = last === first ? 1 : last - first + 1; left > 0; band++, left--) {
      const members = bands.get(band) ?? new Map();
      bands.set(band, members.set(element, painter));
    }
  }
}

export class Scene {
  /**
   * @param {Realm} view
   * @param {PainterIndex} index
   * @param {Color[] | null} behind the colours behind a frame, or null if they are not known
   * @param {boolean} stylesFirstLines whether some rule is known to be for ::first-line
   * @param {Kinship} [kinship]
   */
  constructor(view, index, behind, stylesFirstLines, kinship) {
    this.kinship = kinship;
    this.stylesFirstLines = stylesFirstLines;
    this.view = view;
    this.document = view.document;
    this.index = index;
    this.behind = behind;
    /** @type {Map<Element, Look>} */
    this.looks = new Map();
    /** @type {Map<Look, Record<string, Look>>} */
    this.pseudoLooks = new Map();
    /** @type {Map<number, Look[]>} */
    this.bands = new Map();
    /** @type {Map<Element, boolean>} */
    this.parked = new Map();
    /** @type {Map<Element | null, boolean>} whether each table has a column that is collapsed */
    this.collapsing = new Map();
    /** @type {Rect | undefined} where the text is that was judged last, if it was measured */
    this.lastTextBox = undefined;
    // Whether that text, though it shows, is veiled or lost against its ground in places.
    this.lastIsPatchy = false;
    /** @type {{page: Clip, screen: Clip, scrollY: number, locked: boolean} | undefined} */
    this.measured = undefined;
    /** @type {Color[] | null | undefined} */
    this.blank = undefined;
    this.root = this.lookOf(htmlOf(this.document));
    const body = bodyOf(this.document);
    this.body = body ? this.lookOf(body) : this.root;
    this.scroller = this.root.get("overflow") === "visible" ? this.body : this.root;
    // The background of this element fills the whole canvas.
    this.canvas = this.root.ground ?? this.body;
  }

  /** @type {(element: Element) => Look} */
  lookOf(element) {
    const look = this.looks.get(element);
    if (look) return look;
    const parent = renderedParent(element);
    return this.newLook(element, parent && this.holderOf(element, parent));
  }

  /** @type {(element: Element, holder: Look | null) => Look} */
  newLook(element, holder) {
    const outer = this.kinship && (holder ? holder.kin : element === htmlOf(this.document) && new Kin());
    const look = new Look(element, holder, undefined, outer ? this.kinship?.kinOf(element, outer) : undefined);
    this.looks.set(element, look);
    return look;
  }

  /**
   * The look that a node is rendered in. An open <details> has a box of its own for all but the summary.
   * @type {(node: Node, parent: Element) => Look}
   */
  holderOf(node, parent) {
    const look = this.lookOf(parent);
    const isOpen = look.tag === "details" && HAS_DETAILS_CONTENT && getAttribute(parent, "open") !== null;
    return isOpen && node.nodeName !== "SUMMARY" ? this.pseudoLookOf(look, "::details-content") : look;
  }

  /** @type {(host: Look, pseudo: string) => Look} */
  pseudoLookOf(host, pseudo) {
    const known = this.pseudoLooks.get(host) ?? {};
    this.pseudoLooks.set(host, known);
    return (known[pseudo] ??= new Look(host.element, host, pseudo));
  }

  /** @param {Look} look */
  scrollsViewport(look) {
    return look === this.root || look === this.scroller;
  }

  /** @returns {{page: Clip, screen: Clip, scrollY: number, locked: boolean}} */
  get viewport() {
    if (this.measured) return this.measured;
    const { view } = this;
    const port = rect(0, 0, widthOf(view), heightOf(view));
    const scrolling = scrollingElementOf(this.document) ?? this.root.element;
    const [x, y = x] = this.scroller.get("overflow").split(" ");
    const backwards = this.body.get("direction") === "rtl" || this.body.get("writing-mode").endsWith("rl");
    const extraX = scrollWidthOf(scrolling) - clientWidthOf(scrolling);
    const [left, right] = /hidden|clip/.test(x) ? [0, 0] : axisTravel(scrollXOf(view), extraX, backwards);
    // A page that locks scrolling while a dialog is open is still all there to be read.
    const [top, bottom] = axisTravel(scrollYOf(view), scrollHeightOf(scrolling) - clientHeightOf(scrolling), false);
    const screen = { owner: null, port };
    const page = left + right + top + bottom ? { owner: null, port, travel: rect(left, top, right, bottom) } : screen;
    return (this.measured = { page, screen, scrollY: scrollYOf(view), locked: /hidden|clip/.test(y) });
  }

  get pageClip() {
    return this.viewport.page;
  }

  get screenClip() {
    return this.viewport.screen;
  }

  /**
   * Whether a box placed on the page lies below a viewport that does not scroll.
   * @param {Look} look
   */
  isLockedOut({ box }) {
    const { screen, locked } = this.viewport;
    return locked && box.top > screen.port.bottom;
  }

  /** The colours behind everything that the document paints. */
  get blankColors() {
    if (this.blank !== undefined) return this.blank;
    const [meta] = findAll(this.document, "head>meta[name=color-scheme]");
    const declared = this.root.get("color-scheme");
    const scheme = declared === "normal" && meta ? (getAttribute(meta, "content") ?? "") : declared;
    const dark =
      scheme.includes("dark") && (!scheme.includes("light") || matchMedia("(prefers-color-scheme:dark)").matches);
    const colors = dark ? [[18, 18, 18, 1]] : this.behind;
    const { tint } = this.root;
    return (this.blank = tint && colors ? colors.map((color) => colorOf(`rgba(${color})`, tint)) : colors);
  }

  /** @param {Look[]} painters */
  addPainters(painters) {
    for (const look of painters) {
      if (look.paints && look !== this.root && look !== this.canvas) this.index.add(look, this.viewport.scrollY);
      for (const halo of halosOf(look, this)) this.index.add(halo, this.viewport.scrollY);
    }
  }

  /** @param {number} band */
  paintersIn(band) {
    let looks = this.bands.get(band);
    if (looks) return looks;
    this.bands.set(band, (looks = []));
    for (const bands of this.index.bands) {
      for (const { element, pseudo } of bands.get(band)?.values() ?? []) {
        if (!isConnected(element)) continue;
        const look = pseudo ? this.pseudoLookOf(this.lookOf(element), pseudo) : this.lookOf(element);
        if (look.opacity === 0 || (pseudo === "::backdrop" && !look.parent?.inTopLayer)) continue;
        if (look.paints && look !== this.root && look !== this.canvas) looks.push(look);
        if (look.hasHalo) looks.push(...halosOf(look, this));
      }
    }
    return looks;
  }

  /**
   * The painters that were near `box` when last measured, or all of them.
   * @type {(box?: Rect) => Look[]}
   */
  paintersNear(box) {
    if (box) {
      const { scrollY } = this.viewport;
      const first = floor((box.top + scrollY) / BAND_HEIGHT);
      const last = floor((box.bottom + scrollY) / BAND_HEIGHT);
      if (last - first > MAX_BANDS) return this.paintersNear();
      // One text is mostly beside the one before it.
      if (this.lastNear?.first === first && this.lastNear.last === last) return this.lastNear.painters;
      let near = this.paintersIn(Infinity).concat(this.paintersIn(first));
      for (let band = first + 1; band <= last; band++) near = near.concat(this.paintersIn(band));
      return (this.lastNear = { first, last, painters: last === first ? near : [...new Set(near)] }).painters;
    }
    const bands = this.index.bands.flatMap((kind) => [...kind.keys()]);
    return (this.everyPainter ??= [...new Set(bands.flatMap((band) => this.paintersIn(band)))]);
  }

  /** @type {Look[] | undefined} */
  everyPainter;
  /** @type {{first: number, last: number, painters: Look[]} | undefined} */
  lastNear;
}
