// Keeps one document in step with what a person would see of it.
//
// Three jobs do the work, from cheap and prompt to costly and rare: `update` judges the nodes that changed,
// `review` those that are or were withheld, and `sweep` the whole document.

import { withOwnBuiltIns } from "../page/builtins.js";
import { withholdEverything } from "../withhold/closed.js";
import { noteScript } from "../page/caller.js";
import { Editing } from "../withhold/editing.js";
import { BlankFonts } from "../sight/fonts.js";
import { Frames } from "./frames.js";
import { GeneratedContent } from "../sight/generated.js";
import { guardInlineFrame } from "../documents/inline.js";
import { Job } from "./job.js";
import { Kinship } from "../sight/kin.js";
import { DOCUMENT, ELEMENT, MutationObserver, Set, TEXT, WeakSet, bodyOf, css, documentOf } from "../page/natives.js";
import {
  firstChildOf,
  getComputedStyle,
  hasBox,
  hostOf,
  htmlOf,
  isConnected,
  nextOf,
  observe,
} from "../page/natives.js";
import { findAll, removeElement, sheetsOf, textOf, typeOf, viewOf } from "../page/natives.js";
import { Notices } from "../report/notice.js";
import { Pass } from "../sight/pass.js";
import { allRecords, makeObserver, quietly } from "../page/quiet.js";
import { Scanner } from "../report/scan.js";
import { PainterIndex, Scene } from "../sight/scene.js";
import { settings } from "../settings.js";
import { holdsWithheld } from "../withhold/standin.js";
import { shadowOf } from "../geometry/tree.js";
import { Triggers } from "./triggers.js";
import { restore } from "../withhold/withhold.js";

/** @import {Backdrop} from "../sight/contrast.js" */
/** @import {Realm} from "../page/patch.js" */

const EVERYTHING = { __proto__: null, subtree: true, childList: true, attributes: true, characterData: true };
const SWEEP_DELAY_MS = 40;
// Up to this many rendered elements, a sweep is too cheap to be worth putting off.
const SMALL_PAGE = 400;

/** @param {Element} element */
const hasWoken = (element) =>
  (hasBox(element) && css(getComputedStyle(element), "content-visibility") !== "hidden") ||
  /** @type {HTMLOptionElement} */ (element).selected === true;

/** @param {Node} node */
function restoreRendered(node) {
  if (typeOf(node) === TEXT) return restore(/** @type {Text} */ (node));
  if (typeOf(node) === ELEMENT) {
    const element = /** @type {Element} */ (node);
    if (css(getComputedStyle(element), "display") === "none") return;
    const shadow = shadowOf(element);
    if (shadow) restoreRendered(shadow);
  }
  for (let child = firstChildOf(node); child; child = nextOf(child)) restoreRendered(child);
}

export class Watch {
  started = false;
  awaitsSheets = false;
  sheetsChanged = true;
  isSmall = false;
  /** @type {Set<Node>} changed since the last pass */
  dirty = new Set();
  /** @type {Node[]} added since the last pass, and not yet measured by the page */
  arrivals = [];
  mayHaveWoken = false;
  /** @type {Set<Element>} the tops of unrendered subtrees that hold text */
  dormant = new Set();
  /** @type {Set<Node>} rendered, and withheld now or before */
  changeable = new Set();
  /** @type {Set<Document | ShadowRoot>} */
  roots = new Set();
  /** @type {WeakSet<Node>} the owners of sheets that failed, or are still on their way */
  absentSheets = new WeakSet();
  /** @type {Element | undefined} says that everything is withheld, for as long as the page can't be judged */
  failure;
  index = new PainterIndex();
  blankFonts = new BlankFonts();
  observer = makeObserver(MutationObserver, (records) => this.safely(() => this.noteChanges(records)));
  update = new Job(() => this.safely(() => this.judge([])), 0.04, 100);
  review = new Job(() => this.safely(() => this.judge(this.reviewable())), 0.02, 200);
  sweep = new Job(() => this.safely(() => this.judgeAll()), 0.015, 1500);

  /**
   * @param {Realm} view
   * @param {Notices} [notices] those of the page that made this frame, which may be its editor
   */
  constructor(view, notices) {
    this.view = view;
    this.document = view.document;
    /** @type {Backdrop | undefined} what is behind the document; undefined in a frame that does not show */
    this.behind = view.parent === view ? [[255, 255, 255, 1]] : undefined;
    this.generated = new GeneratedContent(view);
    this.notices = notices ?? new Notices(this.document);
    this.scanner = new Scanner(this);
    this.frames = new Frames(this);
    this.editing = new Editing(this);
    this.triggers = new Triggers(this);
  }

  get isShown() {
    return this.behind !== undefined;
  }

  get isAlive() {
    return viewOf(this.document) !== null;
  }

  /**
   * All of the guard's work on a document goes through here, so that it fails closed.
   * @template T
   * @param {() => T} work
   */
  safely(work) {
    try {
      return withOwnBuiltIns(work);
    } catch (error) {
      const isNew = !this.failure;
      this.started = true;
      observe(this.observer, this.document, EVERYTHING);
      if (settings.withhold) this.failure = withholdEverything(this.document, this.failure);
      if (isNew) reportError(error);
    }
  }

  /** @param {Element} element that has a picture which has now loaded, or failed to */
  onPicture(element) {
    if (!this.started) return;
    this.recheck(element);
    this.review.request(true);
    this.sweep.requestLater(SWEEP_DELAY_MS);
  }

  /** @param {Backdrop | undefined} behind */
  setBehind(behind) {
    if (`${behind}` === `${this.behind}`) return;
    this.behind = behind;
    if (this.started) this.safely(() => this.judgeAll());
  }

  /** @param {Document | ShadowRoot} root */
  observeRoot(root) {
    if (this.roots.has(root)) return;
    this.roots.add(root);
    observe(this.observer, root, EVERYTHING);
    this.triggers.listenIn(root);
    if (sheetsOf(root).length) this.generated.readSheets([root], this.absentSheets, true);
  }

  /** @param {MutationRecord[]} records */
  noteChanges(records) {
    if (!records.length) return;
    for (const record of records) {
      const { target, type } = record;
      if (type === "childList") for (const node of record.addedNodes) this.noteArrival(node);
      else this.dirty.add(target);
      if (type === "attributes") this.scanner.noteAttribute(/** @type {Element} */ (target), `${record.attributeName}`);
      else this.scanner.noteContent(target);
      // document.open() drops every listener.
      if (typeOf(target) === DOCUMENT) this.triggers.listen();
      if (type === "attributes" && target.nodeName === "IFRAME") this.noteFrame(target);
      const holder = (type === "characterData" ? target.parentNode : target)?.nodeName;
      if (holder === "STYLE") this.restyled();
    }
    this.mayHaveWoken = true;
    this.requestSweep();
    this.update.request();
    this.review.request();
  }

  /** A change can hide text anywhere, through a sibling selector or by covering it. */
  requestSweep() {
    if (this.isSmall) this.sweep.request();
    else this.sweep.requestLater(SWEEP_DELAY_MS);
  }

  /** @param {Node} node */
  noteArrival(node) {
    this.dirty.add(node);
    this.arrivals.push(node);
    const name = node.nodeName;
    if (name === "STYLE") this.restyled();
    if (name === "IFRAME") this.noteFrame(node);
    else if (this.started && this.view.length && typeOf(node) === ELEMENT)
      for (const frame of findAll(node, "iframe")) guardInlineFrame(frame);
    if (name !== "SCRIPT") return;
    noteScript(/** @type {Element} */ (node));
    this.scanner.noteContent(node);
  }

  /** @param {Node} frame that may need its source changed before it loads, which leaves no time for a layout */
  noteFrame(frame) {
    guardInlineFrame(/** @type {Element} */ (frame));
    this.update.request(true);
  }

  /** @param {Node} node that changed in a way that no observer reports */
  noteChange(node) {
    if (!this.started) return;
    this.dirty.add(node);
    this.update.request();
  }

  /**
   * Has a node judged again before anyone else can read it.
   * @param {Node} node
   */
  recheck(node) {
    this.dirty.add(node);
    if (this.started) this.update.request(true);
  }

  /** Anything may look different now. */
  restyled() {
    this.sheetsChanged = true;
    if (!this.started) return;
    // A sweep that runs first does the review's work too.
    this.sweep.request();
    this.review.request();
  }

  /**
   * A script that shows a panel and measures it in one go has to find the panel's text in it.
   * @param {Element} element
   */
  beforeMeasuring(element) {
    const records = allRecords(this.observer);
    if (!records.length && !this.arrivals.length && !this.mayHaveWoken && this.started) return;
    this.safely(() => this.wakeFor(element, records));
  }

  /** @type {(element: Element, records: MutationRecord[]) => void} */
  wakeFor(element, records) {
    this.noteChanges(records);
    const isPage = element === htmlOf(this.document) || element === bodyOf(this.document);
    const fresh = this.started ? this.arrivals.splice(0) : isPage ? [] : [element];
    const woken = fresh.filter((node) => isConnected(node) && holdsWithheld(textOf(node) ?? ""));
    if (this.mayHaveWoken) for (const sleeper of this.dormant) if (hasWoken(sleeper)) woken.push(sleeper);
    this.mayHaveWoken = false;
    if (!woken.length) return;
    quietly(() => woken.forEach(restoreRendered));
    for (const node of woken) {
      this.dormant.delete(/** @type {Element} */ (node));
      this.recheck(node);
    }
  }

  /** @param {Node} node */
  owns(node) {
    return isConnected(node) && (documentOf(node) ?? node) === this.document;
  }

  reviewable() {
    for (const nodes of [this.dormant, this.changeable]) {
      for (const node of nodes) if (!this.owns(node)) nodes.delete(/** @type {Element} */ (node));
    }
    return [...[...this.dormant].filter(hasWoken), ...this.changeable, ...this.frames.elements()];
  }

  judgeAll() {
    this.started = true;
    this.observeRoot(this.document);
    for (const root of this.roots)
      if (root !== this.document && !this.owns(hostOf(/** @type {ShadowRoot} */ (root)))) this.roots.delete(root);
    if (this.sheetsChanged) this.generated.readSheets(this.roots, this.absentSheets, false);
    this.sheetsChanged = this.review.wanted = this.sweep.wanted = false;
    this.blankFonts.examine(this.document);
    this.index = new PainterIndex();
    const { failure } = this;
    if (failure) quietly(() => removeElement(failure));
    this.judge([this.document]);
    this.failure = undefined;
    if (this.notices.document === this.document) this.notices.render();
  }

  /** @param {Node[]} nodes judged along with whatever has changed */
  judge(nodes) {
    if (!this.isAlive || !htmlOf(this.document)) return;
    if (this.failure && nodes[0] !== this.document) return this.judgeAll();
    for (const node of this.dirty) this.generated.examined.delete(/** @type {Element} */ (node));
    const all = [...nodes, ...this.dirty].filter((node) => this.owns(node));
    this.dirty.clear();
    this.arrivals.length = 0;
    this.update.wanted = false;
    if (!all.length) return;
    const pass = new Pass(this, this.scene(nodes[0] === this.document ? Kinship.of(this.document) : undefined));
    for (const node of all) pass.add(node);
    pass.finish();
    if (nodes[0] !== this.document) return;
    this.isSmall = pass.scene.looks.size <= SMALL_PAGE;
    this.frames.noteGround(pass.scene);
  }

  /** @param {Kinship} [kinship] */
  scene(kinship) {
    return new Scene(this.view, this.index, this.behind ?? null, this.generated.stylesFirstLines, kinship);
  }
}
