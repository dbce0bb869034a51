// The events after which a page may look different although no node has changed.

import { forgetWidths } from "../withhold/filler.js";
import {
  Set,
  WeakSet,
  allAnimations,
  css,
  findAll,
  fontsOf,
  getComputedStyle,
  listen,
  matchMedia,
} from "../page/natives.js";
import { firstChildOf, nextOf } from "../page/natives.js";
import { now, readyStateOf, requestAnimationFrame, setTimeout, textOf } from "../page/natives.js";
import { restoreFormData } from "../page/originals.js";
import { namesSheet } from "../geometry/tree.js";
import { TYPING_EVENTS, onTyping } from "../report/typing.js";

/** @import {Watch} from "./watch.js" */

const COMMANDS = "click input change toggle focusin keyup hashchange";
const MOVEMENTS =
  "mouseover mouseout mousedown focusout scroll resize slotchange fullscreenchange transitionend animationend " +
  "transitioncancel animationiteration contentvisibilityautostatechange loadeddata";
const TICK_MS = 1000;
const TICKS_PER_SWEEP = 5;
// A page that takes longer than this to load is judged as it comes in.
const SLOW_LOAD_MS = 2500;
const LISTENING = { __proto__: null, capture: true };

/** @param {Element | null} element */
const isPositioned = (element) => element !== null && /absolute|fixed/.test(css(getComputedStyle(element), "position"));

export class Triggers {
  parsed = false;
  animating = false;
  /** @type {WeakSet<EventTarget>} */
  settled = new WeakSet();
  /** @type {Set<Node>} */
  awaited = new Set();

  /** @param {Watch} watch */
  constructor(watch) {
    this.watch = watch;
    /** @type {Record<string, (event: any) => void>} */
    const handlers = {
      DOMContentLoaded: () => this.onParsed(),
      readystatechange: () => this.onReadyState(),
      "load error": (event) => this.onLoad(event),
      formdata: restoreFormData,
      "beforeinput input keydown mousedown focusin": (event) => watch.editing.onEvent(event),
      message: (event) => watch.frames.onMessage(event),
      "transitionrun animationstart": () => this.followAnimations(),
      [COMMANDS]: (event) => this.onCommand(event),
    };
    /** @type {(types: string, listener: (event: any) => void) => {type: string, listener: EventListener}[]} */
    const forEach = (types, listener) => types.split(" ").map((type) => ({ type, listener }));
    this.listeners = [
      // Neither of these calls a built-in that the page could have replaced.
      ...forEach(TYPING_EVENTS, onTyping),
      ...forEach(MOVEMENTS, () => watch.isAlive && this.onMovement()),
      ...Object.entries(handlers).flatMap(([types, handler]) =>
        forEach(types, (event) => watch.isAlive && watch.safely(() => handler(event))),
      ),
    ];
    this.onFonts = () => {
      forgetWidths();
      this.onMovement();
    };
  }

  start() {
    this.listen();
    this.watch.frames.askParent();
    if (readyStateOf(this.watch.document) !== "loading") this.watch.safely(() => this.onParsed());
    setTimeout(() => this.tick(1, now()), TICK_MS);
  }

  /** Listens ahead of the page, so that it can't stop an event on its way. Doing so twice changes nothing. */
  listen() {
    const { view, document } = this.watch;
    for (const { type, listener } of this.listeners) {
      // The load event of an element does not reach the window.
      listen(type === "load" || type === "error" ? document : view, type, listener, LISTENING);
    }
    listen(fontsOf(document), "loadingdone", this.onFonts);
  }

  /**
   * Most events stay inside a shadow tree.
   * @param {Document | ShadowRoot} root
   */
  listenIn(root) {
    if (root === this.watch.document) return;
    for (const { type, listener } of this.listeners) {
      if (/^(?:load|error|formdata|beforeinput|change|toggle|scroll|slot|transition|animation|mouseo)/.test(type))
        listen(root, type, listener, LISTENING);
    }
  }

  onParsed() {
    const { watch } = this;
    this.parsed = true;
    if (readyStateOf(watch.document) !== "complete") this.awaited = new Set(this.loadingSheets());
    watch.awaitsSheets = this.awaited.size > 0;
    for (const owner of this.awaited) watch.absentSheets.add(owner);
    watch.sheetsChanged = true;
    watch.frames.askParent();
    // A script can imitate the proxy's banner.
    const banner = watch.notices.adoptBanner();
    if (banner) watch.scanner.noteApart(banner, true);
    watch.judgeAll();
    this.followAnimations();
  }

  loadingSheets() {
    const { document } = this.watch;
    // An XML document names a sheet in an instruction, which fires no event.
    const instructions = [];
    for (let node = firstChildOf(document); node; node = nextOf(node)) if (namesSheet(node)) instructions.push(node);
    const owners = findAll(document, "link[rel=stylesheet i][href]:not([href=''],[disabled]),style").filter((owner) => {
      const { media, sheet } = /** @type {HTMLStyleElement} */ (owner);
      if (this.settled.has(owner) || (media && !matchMedia(media).matches)) return false;
      return owner.localName === "link" || (sheet !== null && /@import/i.test(textOf(owner) ?? ""));
    });
    return [...owners, ...instructions];
  }

  onReadyState() {
    if (readyStateOf(this.watch.document) !== "complete") return;
    // window.stop() ends a load without DOMContentLoaded.
    if (!this.parsed) this.onParsed();
    else if (this.awaited.size) this.stopAwaitingSheets();
  }

  stopAwaitingSheets() {
    for (const owner of this.awaited) if (namesSheet(owner)) this.watch.sheetsChanged = true;
    this.awaited.clear();
    this.watch.awaitsSheets = false;
    if (this.watch.sheetsChanged || this.watch.sweep.wanted) this.watch.judgeAll();
    else this.watch.review.request(true);
  }

  /** @param {Event} event */
  onLoad(event) {
    const { watch } = this;
    const element = /** @type {Element} */ (event.target);
    const tag = element.localName;
    if (tag === "link" || tag === "style") {
      this.settled.add(element);
      if (event.type === "error" && tag === "link") watch.absentSheets.add(element);
      else if (watch.absentSheets.delete(element) || tag === "link" || /@import/i.test(textOf(element) ?? ""))
        watch.restyled();
      if (this.awaited.delete(element) && !this.awaited.size) this.stopAwaitingSheets();
    } else if (tag === "img") {
      // Only a picture that is out of the flow is likely to lie over text or behind it.
      if (watch.changeable.has(element)) watch.recheck(element);
      if (event.type === "load" && watch.started && [element, element.parentElement].some(isPositioned))
        this.onMovement();
    } else if ("contentWindow" in element) watch.frames.onLoad(element, event);
  }

  /** @param {Event} event */
  onCommand(event) {
    const { update, review, sweep, notices, started } = this.watch;
    if (!started) return;
    update.forgive();
    review.forgive();
    if (event.type === "click") sweep.forgive();
    if (event.type === "click" && event.isTrusted) notices.clearRefusals();
    this.onMovement();
    // What the event does by default has happened by the next frame.
    requestAnimationFrame(() => review.request());
  }

  onMovement() {
    const { review, sweep, started } = this.watch;
    if (!started) return;
    review.request();
    sweep.requestLater(60);
  }

  /** Text comes into view part-way through an animation, so every frame of one gets a review. */
  followAnimations() {
    const { watch } = this;
    if (this.animating || !watch.started) return;
    this.animating = true;
    requestAnimationFrame(() => {
      this.animating = false;
      if (!watch.isAlive || !watch.changeable.size) return;
      const willEnd = (/** @type {Animation} */ animation) =>
        animation.playState === "running" && Number(animation.effect?.getComputedTiming().endTime) < Infinity;
      if (!allAnimations(watch.document).some(willEnd)) return;
      watch.review.request();
      this.followAnimations();
    });
  }

  /**
   * Catches what raises no event, such as a script's change to a rule or to a checkbox.
   * @type {(count: number, since: number) => void}
   */
  tick(count, since) {
    const { watch } = this;
    if (!watch.isAlive) return;
    setTimeout(() => this.tick(count + 1, since), TICK_MS);
    if (!watch.started) {
      if (now() - since < SLOW_LOAD_MS) return;
      watch.safely(() => {
        watch.awaitsSheets = this.loadingSheets().length > 0;
        watch.judgeAll();
      });
    } else if (count % TICKS_PER_SWEEP) watch.review.requestLater(0);
    else {
      watch.generated.forget();
      watch.sweep.requestLater(0);
    }
  }
}
