// One pass over part of a document. It reads styles, then layout, and writes last, so that the browser computes
// each of them once.

import { withholdSource } from "./frames.js";
import { PSEUDOS } from "./generated.js";
import { COMMENT, DOCUMENT, ELEMENT, Set, TEXT, closest, css, dataOf, findAll, firstChildOf } from "./natives.js";
import {
  INSTRUCTION,
  getAttribute,
  getComputedStyle,
  nextOf,
  parentOf,
  tagOf,
  textOf,
  typeOf,
  urlOf,
} from "./natives.js";
import { quietly } from "./quiet.js";
import { SEAL_START } from "./seal.js";
import { settings } from "./settings.js";
import { contentShows, frameBackdrop, isReused, textShows } from "./sight.js";
import { holdsWithheld } from "./standin.js";
import { renderedParent, shadowOf } from "./tree.js";
import { repeatsShownText } from "./twins.js";
import { hasFiller, isWithheld, isWorthReading, restore, restoreValue, shownForm, withhold } from "./withhold.js";
import { withholdValue } from "./withhold.js";

/** @import {Look} from "./look.js" */
/** @import {Scene} from "./scene.js" */
/** @import {Watch} from "./watch.js" */

// Their text is code, data or a label. It is never laid out, and is not judged as prose.
const NOT_PROSE = new Set(["script", "style", "title", "noscript", "template", "datalist"]);
// What is not rendered has no style to say where its lines break, so the tag has to.
const PHRASING = new Set("a abbr b code em font i mark s small span strong sub sup u wbr".split(" "));
const FRAMES = new Set(["iframe", "frame", "object"]);
// The markers that frameworks leave in comments are shorter than this.
const PROSE_COMMENT = /\S\s+\S+\s+\S|[^]{32}|[^\0-\x7f]{6}/;
const MAX_NAME_LETTERS = 60;

/**
 * A page that makes one verdict throw must not stop the others.
 * @param {() => boolean} shows
 */
function failingClosed(shows) {
  try {
    return shows();
  } catch (error) {
    reportError(error);
    return false;
  }
}

export class Pass {
  /** @type {[Text, Look][]} */
  texts = [];
  /** @type {[CharacterData, Element | null, string][]} text that takes no room, its passage, and the gap before it */
  unrendered = [];
  gap = "";
  /** @type {[HTMLTextAreaElement, boolean][]} */
  fields = [];
  /** @type {[Look, string][]} */
  generated = [];
  /** @type {Look[]} */
  painters = [];
  /** @type {Element[]} */
  frames = [];
  /** @type {string[]} */
  newlyHidden = [];
  /** @type {Set<Node>} */
  visited = new Set();
  /** @type {Set<string> | undefined} */
  nameIds;

  /**
   * @param {Watch} watch
   * @param {Scene} scene
   */
  constructor(watch, scene) {
    this.watch = watch;
    this.scene = scene;
  }

  /**
   * Takes in a connected node and all below it.
   * @param {Node} node
   */
  add(node) {
    for (let outer = /** @type {Node | null} */ (node); outer; outer = parentOf(outer)) {
      if (this.visited.has(outer)) return;
      if (outer !== node && typeOf(outer) === ELEMENT && NOT_PROSE.has(tagOf(/** @type {Element} */ (outer)))) return;
    }
    this.visited.add(node);
    if (typeOf(node) === DOCUMENT) return this.visitChildren(node, null);
    const parent = renderedParent(node);
    let look = parent && this.scene.holderOf(node, parent);
    if (look && !look.rendersContent && look.tag !== "option") {
      while (look.parent && !look.parent.rendersContent) look = look.parent;
      this.putToSleep(node, look.element);
    } else this.visit(node, look);
  }

  /** @type {(node: Node, look: Look | null) => void} */
  visit(node, look) {
    const type = typeOf(node);
    if (type === ELEMENT) this.visitElement(/** @type {Element} */ (node));
    else if (type === TEXT && look) {
      if (isWorthReading(dataOf(/** @type {Text} */ (node)))) this.texts.push([/** @type {Text} */ (node), look]);
    } else this.putToSleep(node, null);
  }

  /** @type {(parent: Node, look: Look | null) => void} */
  visitChildren(parent, look) {
    for (let child = firstChildOf(parent); child; child = nextOf(child)) this.visit(child, look);
  }

  /** @param {Element} element */
  visitElement(element) {
    const { watch, scene } = this;
    const look = scene.lookOf(element);
    // A list shows its chosen option even if that option is hidden in it.
    const isChosen = look.tag === "option" && /** @type {HTMLOptionElement} */ (element).selected;
    if (NOT_PROSE.has(look.tag) || (!look.rendersContent && !isChosen)) return this.putToSleep(element, element);
    watch.dormant.delete(element);
    watch.scanner.noteElement(element, look.block !== look);
    if (look.paints) this.painters.push(look);
    if (look.inTopLayer) this.visitBackdrop(look);
    if (FRAMES.has(look.tag)) this.frames.push(element);
    if (look.tag === "textarea") this.fields.push([/** @type {HTMLTextAreaElement} */ (element), true]);
    if (watch.generated.mayHave(element)) this.visitPseudos(look);
    // An icon has many shapes and no text.
    if (look.tag === "svg" && !findAll(element, "text,foreignObject").length) return this.putToSleep(element, null);
    const shadow = shadowOf(element);
    if (!shadow && look.tag === "details") return this.visitDetails(element);
    if (!shadow) return this.visitChildren(element, look);
    watch.observeRoot(shadow);
    this.visitChildren(shadow, look);
    for (let child = firstChildOf(element); child; child = nextOf(child)) {
      const slot = typeOf(child) === TEXT ? renderedParent(child) : null;
      const slotLook = slot && scene.lookOf(slot);
      this.visit(child, slotLook?.rendersContent ? slotLook : null);
    }
  }

  /** @param {Element} details */
  visitDetails(details) {
    for (let child = firstChildOf(details); child; child = nextOf(child)) {
      const holder = this.scene.holderOf(child, details);
      // Its own box stays, so nothing else would tell when its content wakes.
      if (!holder.rendersContent) this.watch.changeable.add(details);
      this.visit(child, holder.rendersContent ? holder : null);
    }
  }

  /** @param {Look} dialog */
  visitBackdrop(dialog) {
    const backdrop = this.scene.pseudoLookOf(dialog, "::backdrop");
    if (backdrop.paints) this.painters.push(backdrop);
  }

  /** @param {Look} host */
  visitPseudos(host) {
    const { generated } = this.watch;
    for (const pseudo of PSEUDOS) {
      if (pseudo === "::marker" && !host.display.includes("list-item")) continue;
      if (/^(?:none|normal)$/.test(css(getComputedStyle(host.element, pseudo), "content"))) continue;
      const look = this.scene.pseudoLookOf(host, pseudo);
      const prose = generated.proseOf(look);
      if (prose) this.generated.push([look, prose]);
      if (look.outOfFlow && look.paints) this.painters.push(look);
      if (prose || look.outOfFlow) generated.hosts.add(host.element);
    }
  }

  /**
   * Takes in a subtree that is not rendered. No style needs to be read for it.
   * @type {(node: Node, sleeper: Element | null) => void}
   */
  putToSleep(node, sleeper) {
    const type = typeOf(node);
    if (type === TEXT || type === COMMENT || type === INSTRUCTION) {
      const data = dataOf(/** @type {Text} */ (node));
      if (type === TEXT ? !isWorthReading(data) : !PROSE_COMMENT.test(data)) return;
      if (type === TEXT && sleeper) this.watch.dormant.add(sleeper);
      if (type === TEXT) this.watch.changeable.delete(/** @type {Text} */ (node));
      this.unrendered.push([/** @type {Text} */ (node), type === TEXT ? sleeper : null, this.gap]);
      if (type === TEXT) this.gap = "";
      return;
    }
    if (type === ELEMENT && !this.enterUnrendered(/** @type {Element} */ (node), sleeper)) return;
    const isApart = type === ELEMENT && !PHRASING.has(tagOf(/** @type {Element} */ (node)));
    if (isApart) this.gap = "\n";
    for (let child = firstChildOf(node); child; child = nextOf(child)) this.putToSleep(child, sleeper);
    if (isApart) this.gap = "\n";
  }

  /**
   * Returns whether the element's children are to be withheld.
   * @type {(element: Element, sleeper: Element | null) => boolean}
   */
  enterUnrendered(element, sleeper) {
    const tag = tagOf(element);
    this.watch.scanner.noteElement(element, false);
    if (FRAMES.has(tag)) this.frames.push(element);
    if (tag === "textarea") this.fields.push([/** @type {HTMLTextAreaElement} */ (element), false]);
    if (tag === "textarea" && sleeper) this.watch.dormant.add(sleeper);
    const shadow = shadowOf(element);
    if (shadow) {
      this.watch.observeRoot(shadow);
      this.putToSleep(shadow, sleeper);
    }
    // The proxy left flagged text in such a script so that it could run, which it has by the end of parsing.
    if (tag === "script" && this.watch.triggers.parsed) return getAttribute(element, settings.scriptAttribute) !== null;
    if (NOT_PROSE.has(tag)) return false;
    const isSprite = tag === "symbol" && findAll(element, "text").length > 0 && isReused(element);
    if (!isSprite && !this.namesControl(element)) return true;
    this.watch.scanner.noteLabel(element);
    return false;
  }

  /**
   * Whether a hidden element holds the short name of some other element.
   * @param {Element} element
   */
  namesControl(element) {
    const id = getAttribute(element, "id");
    if (!id) return false;
    this.nameIds ??= new Set(
      findAll(this.scene.document, "[aria-labelledby]").flatMap((named) =>
        `${getAttribute(named, "aria-labelledby")}`.split(/\s+/),
      ),
    );
    if (!this.nameIds.has(id) || closest(element, "dialog,[role=dialog],[role=tabpanel],[role=menu]")) return false;
    const text = textOf(element) ?? "";
    return text.trim().length <= MAX_NAME_LETTERS && !holdsWithheld(text);
  }

  /** Judges what was taken in, and withholds or restores it. */
  finish() {
    const { watch, scene } = this;
    this.giveRoom();
    scene.addPainters(this.painters);
    const mayShow = (/** @type {() => boolean} */ shows) =>
      !settings.withhold || (watch.isShown && failingClosed(shows));
    const texts = this.texts.map(([text, look]) => mayShow(() => this.isReadable(text, look)));
    const generated = this.generated.map(([look]) => mayShow(() => contentShows(look, scene)));
    const frames = this.frames.map((frame) => (watch.isShown ? frameBackdrop(scene.lookOf(frame), scene) : undefined));
    quietly(() => {
      this.texts.forEach(([text, look], i) => (texts[i] ? this.show(text, look) : this.hide(text, look)));
      this.generated.forEach(([look, prose], i) => {
        if (generated[i]) watch.generated.restore(look);
        else watch.generated.withhold(look, prose);
        watch.changeable.add(look.element);
        watch.scanner.noteApart(prose, generated[i]);
      });
      for (const [field, rendered] of this.fields)
        (rendered || !settings.withhold ? restoreValue : withholdValue)(field);
    });
    this.frames.forEach((frame, i) => watch.frames.update(frame, frames[i]));
    if (watch.isShown && urlOf(scene.document) === "about:srcdoc" && scene.view.frameElement)
      withholdSource(scene.view.frameElement, this.newlyHidden);
  }

  /** @type {(text: Text, look: Look) => boolean} */
  isReadable(text, look) {
    const { watch, scene } = this;
    if (textShows(text, look, scene)) return !watch.blankFonts.erase(text, look);
    return repeatsShownText(look, scene) || watch.editing.keeps(text);
  }

  /** Gives text that is rendered the room that it will need, without showing it, and none to the rest. */
  giveRoom() {
    quietly(() => {
      for (const [node, passage, gap] of this.unrendered) {
        this.noteHidden(settings.withhold ? withhold(node) : dataOf(node), passage, gap);
      }
      for (const [text, look] of this.texts) {
        const data = dataOf(text);
        if (!holdsWithheld(data) || hasFiller(text) || (!data.includes(SEAL_START) && shownForm(data) === data))
          continue;
        this.noteHidden(withhold(text, look.style), look.block.element);
      }
    });
  }

  /** @type {(text: Text, look: Look) => void} */
  show(text, look) {
    const { watch } = this;
    if (isWithheld(text)) {
      watch.changeable.add(text);
      // A sheet that has yet to arrive may be what hides it.
      if (watch.awaitsSheets) return;
    }
    restore(text);
    watch.scanner.noteVisible(text, look.block.element);
  }

  /** @type {(text: Text, look: Look) => void} */
  hide(text, look) {
    this.watch.changeable.add(text);
    this.noteHidden(withhold(text, look.style), look.block.element);
  }

  /** @type {(text: string, passage: Element | null, gap?: string) => void} */
  noteHidden(text, passage, gap = "") {
    if (!text) return;
    this.newlyHidden.push(text);
    this.watch.scanner.noteHidden(passage ? gap + text : text, passage);
  }
}
