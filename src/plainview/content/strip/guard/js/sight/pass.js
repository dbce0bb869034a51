// One pass over part of a document. It reads styles, then layout, and writes last, so that the browser computes
// each of them once.

import { Labels } from "../names/labelling.js";
import { Names } from "../names/names.js";
import { withholdSource } from "../schedule/frames.js";
import { PSEUDOS, contentOf } from "./generated.js";
import { COMMENT, DOCUMENT, ELEMENT, INSTRUCTION, Set, TEXT, closest, dataOf, findAll } from "../page/natives.js";
import { firstChildOf, getAttribute, getComputedStyle, nextOf, parentOf, tagOf, typeOf } from "../page/natives.js";
import { urlOf } from "../page/natives.js";
import { mayShowInPart, unseenStretches, worthWithholding } from "./parts.js";
import { quietly } from "../page/quiet.js";
import { SEAL_START } from "../withhold/seal.js";
import { settings, withoutMarks } from "../settings.js";
import { contentShows, frameBackdrop, isReused, sightOf } from "./sight.js";
import { holdsWithheld } from "../withhold/standin.js";
import { eachNode, namesSheet, renderedParent, shadowOf } from "../geometry/tree.js";
import { repeatsShownText } from "./twins.js";
import { hasFiller, isWithheld, isWorthReading, restore, shownForm, withheldParts } from "../withhold/withhold.js";
import { withhold, withholdParts } from "../withhold/withhold.js";

/** @import {Look} from "./look.js" */
/** @import {Scene} from "./scene.js" */
/** @import {Watch} from "../schedule/watch.js" */

// Their text is code, data or a label. It is never laid out, and is not judged as prose.
const NOT_PROSE = new Set(["script", "style", "title", "noscript", "template", "datalist"]);
// What is not rendered has no style to say where its lines break, so the tag has to.
const PHRASING = new Set("a abbr b code em font i mark s small span strong sub sup u wbr".split(" "));
const FRAMES = new Set(["iframe", "frame", "object", "embed"]);
// The markers that frameworks leave in comments are shorter than this.
const PROSE_COMMENT = /\S\s+\S+\s+\S|[^]{32}|[^\0-\x7f]{6}/;

export class Pass {
  /** @type {[Text, Look][]} */
  texts = [];
  /** @type {[CharacterData, Element | null, string][]} text that takes no room, its passage, and the gap before it */
  unrendered = [];
  gap = "";
  /** @type {Element[]} not rendered, but each the name of something that is */
  named = [];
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

  /**
   * @param {Watch} watch
   * @param {Scene} scene
   */
  constructor(watch, scene) {
    this.watch = watch;
    this.scene = scene;
    this.names = new Names(scene, watch.scanner.flagged);
    this.labels = new Labels(watch, scene);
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
    this.labels.add(element, look);
    if (watch.generated.mayHave(element) || (look.display === "list-item" && look.get("list-style-type")[0] === '"'))
      this.visitPseudos(look);
    if (watch.notices.isOwn(element)) return;
    if (look.paints || look.hasHalo) this.painters.push(look);
    if (look.inTopLayer) this.visitBackdrop(look);
    if (FRAMES.has(look.tag)) this.frames.push(element);
    // An icon has many shapes and no text.
    if (look.tag === "svg" && !findAll(element, "text,foreignObject").length) {
      for (let child = firstChildOf(element); child; child = nextOf(child)) this.putToSleep(child, null);
      return;
    }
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
    if (backdrop.paints || backdrop.hasHalo) this.painters.push(backdrop);
  }

  /** @param {Look} host */
  visitPseudos(host) {
    const { generated } = this.watch;
    for (const pseudo of PSEUDOS) {
      if (pseudo === "::marker" && !host.display.includes("list-item")) continue;
      if (/^(?:none|normal)$/.test(contentOf(getComputedStyle(host.element, pseudo), pseudo))) continue;
      const look = this.scene.pseudoLookOf(host, pseudo);
      const prose = generated.proseOf(look);
      if (prose) this.generated.push([look, prose]);
      if (look.outOfFlow && (look.paints || look.hasHalo)) this.painters.push(look);
      if (prose || look.outOfFlow) generated.hosts.add(host.element);
    }
  }

  /**
   * Takes in a subtree that is not rendered. No style needs to be read for it.
   * @type {(node: Node, sleeper: Element | null) => void}
   */
  putToSleep(node, sleeper) {
    const type = typeOf(node);
    if (namesSheet(node)) return;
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
    if (this.labels.add(element, null) && sleeper) this.watch.dormant.add(sleeper);
    const shadow = shadowOf(element);
    if (shadow) {
      this.watch.observeRoot(shadow);
      this.putToSleep(shadow, sleeper);
    }
    // The proxy left flagged text in such a script so that it could run, which it has by the end of parsing.
    if (tag === "script" && this.watch.triggers.parsed) return getAttribute(element, settings.scriptAttribute) !== null;
    if (NOT_PROSE.has(tag) && !(tag === "title" && closest(element, "svg"))) return false;
    const isSprite = tag === "symbol" && findAll(element, "text").length > 0 && isReused(element);
    if (!isSprite && !this.names.isName(element)) return true;
    if (isSprite) this.watch.scanner.noteLabel(element);
    else this.named.push(element);
    return false;
  }

  /** Judges what was taken in, and withholds or restores it. */
  finish() {
    const { watch, scene } = this;
    this.giveRoom();
    scene.addPainters(this.painters);
    const mayShow = (/** @type {() => boolean} */ shows) => !settings.withhold || (watch.isShown && shows());
    /** @type {[Text, Look][]} */
    const uneven = [];
    const texts = this.texts.map(([text, look]) => mayShow(() => this.isReadable(text, look, uneven)));
    const unchanged = new Set(uneven.filter(([text, look]) => this.hasSameParts(text, look)).map(([text]) => text));
    const generated = this.generated.map(([look]) => mayShow(() => contentShows(look, scene)));
    const frames = this.frames.map((frame) => (watch.isShown ? frameBackdrop(scene.lookOf(frame), scene) : undefined));
    quietly(() => {
      this.texts.forEach(([text, look], i) => {
        if (!unchanged.has(text)) texts[i] ? this.show(text, look) : this.hide(text, look);
      });
      this.generated.forEach(([look, prose], i) => {
        if (generated[i]) watch.generated.restore(look);
        else watch.generated.withhold(look, prose);
        watch.changeable.add(look.element);
        watch.scanner.noteApart(prose, generated[i]);
      });
      for (const name of this.named) {
        eachNode(name, (node) => typeOf(node) === TEXT && restore(/** @type {Text} */ (node)));
        watch.scanner.noteLabel(name);
      }
    });
    this.hideParts(uneven.filter(([text]) => !unchanged.has(text) && !isWithheld(text)));
    this.labels.finish();
    this.frames.forEach((frame, i) => watch.frames.update(frame, frames[i]));
    if (watch.isShown && urlOf(scene.document) === "about:srcdoc" && scene.view.frameElement)
      withholdSource(scene.view.frameElement, this.newlyHidden);
  }

  /**
   * A text that may show only in part is added to `uneven`.
   * @type {(text: Text, look: Look, uneven: [Text, Look][]) => boolean}
   */
  isReadable(text, look, uneven) {
    const { watch, scene } = this;
    const sight = sightOf(text, look, scene);
    if (sight !== true)
      return this.names.keeps(look, sight === "spoken") || repeatsShownText(look, scene) || watch.editing.keeps(text);
    if (watch.blankFonts.erase(text, look)) return false;
    if (mayShowInPart(text, look, scene) && !watch.editing.holds(text)) uneven.push([text, look]);
    return true;
  }

  /** @type {(text: Text, look: Look) => boolean} */
  hasSameParts(text, look) {
    const parts = withheldParts(text);
    return parts !== undefined && `${parts}` === `${unseenStretches(text, look, this.scene)}`;
  }

  /** @param {[Text, Look][]} texts as the page wrote them */
  hideParts(texts) {
    const parts = texts.map(([text, look]) => worthWithholding(dataOf(text), unseenStretches(text, look, this.scene)));
    quietly(() =>
      texts.forEach(([text, look], i) => {
        if (!parts[i].length) return;
        const hidden = parts[i].map(([start, end]) => dataOf(text).slice(start, end)).join(" ");
        if (withoutMarks(hidden) !== hidden) this.watch.scanner.noteApart(hidden, false);
        withholdParts(text, parts[i], look.style);
        this.watch.changeable.add(text);
      }),
    );
  }

  /** Gives text that is rendered the room that it will need, without showing it, and none to the rest. */
  giveRoom() {
    quietly(() => {
      for (const [node, passage, gap] of this.unrendered) {
        this.noteHidden(settings.withhold ? withhold(node) : dataOf(node), passage, gap);
      }
      for (const [text, look] of this.texts) {
        const data = dataOf(text);
        if (
          !holdsWithheld(data) ||
          hasFiller(text) ||
          withheldParts(text) ||
          (!data.includes(SEAL_START) && shownForm(data) === data)
        )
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
