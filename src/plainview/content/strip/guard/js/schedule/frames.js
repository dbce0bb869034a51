// A frame can't tell whether it shows, so the guard of its parent tells it. Until then it shows nothing.

import {
  Map,
  WeakSet,
  contentWindowOf,
  findAll,
  getAttribute,
  isArray,
  setAttribute,
  setTimeout,
} from "../page/natives.js";
import { contentDocumentOf, tagOf } from "../page/natives.js";
import { guardInlineFrame, noteInlineLoad } from "../documents/inline.js";
import { colorOf } from "../geometry/color.js";
import { frameGrounds } from "../paint/opacity.js";
import { emptyIfUnguarded, noteGuardIn, noteTenant, refill } from "../documents/emptying.js";
import { escapeText } from "../page/originals.js";
import { quietly } from "../page/quiet.js";
import { GUARD, guardOther, readableDocument } from "./realm.js";
import { settings } from "../settings.js";
import { boxShows, frameBackdrop } from "../sight/sight.js";
import { standIn } from "../withhold/standin.js";
import { trustedMarkup } from "../documents/types.js";

/** @import {Backdrop} from "../sight/contrast.js" */
/** @import {Watch} from "./watch.js" */
/** @typedef {{plainview: "ask", ground: number} | {plainview: "call"} | {plainview: "answer", behind?: Backdrop}} FrameMessage */

// A parent that has not answered by then has no guard.
const ANSWER_WAIT_MS = 2000;
const MAX_NOTICE_LETTERS = 300;
const SENTENCE = /\S\s+\S+\s+\S+\s+\S|\p{Lo}{8}/u;

/** @type {(frame: Element) => Window | null} */
const windowOf = (frame) =>
  tagOf(frame) === "iframe"
    ? contentWindowOf(/** @type {HTMLIFrameElement} */ (frame))
    : /** @type {HTMLObjectElement} */ (frame).contentWindow;

/**
 * Unlike asking for its window, this does not make the browser set up a frame for scripts.
 * @type {(frame: Element) => Document | null}
 */
const innerDocument = (frame) =>
  tagOf(frame) === "iframe"
    ? contentDocumentOf(/** @type {HTMLIFrameElement} */ (frame))
    : /** @type {HTMLObjectElement} */ (frame).contentDocument;

/**
 * At once within an origin, and by message across origins.
 * @type {(from: Window, to: Window, message: FrameMessage) => void}
 */
function send(from, to, message) {
  if (readableDocument(to)) /** @type {any} */ (to)[GUARD]?.(from, message);
  else to.postMessage(message, "*");
}

export class Frames {
  /** @type {Map<Element, string>} what each frame was last told */
  told = new Map();
  /** @type {WeakSet<Element>} */
  asking = new WeakSet();
  answered = false;
  // How opaque this document's background is, which decides whether its frame covers text.
  ground = 0;

  /** @param {Watch} watch */
  constructor(watch) {
    this.watch = watch;
  }

  elements() {
    for (const frame of this.told.keys()) if (!this.watch.owns(frame)) this.told.delete(frame);
    return this.told.keys();
  }

  askParent() {
    const { view } = this.watch;
    if (view.parent === view) return;
    send(view, view.parent, { plainview: "ask", ground: this.ground });
    setTimeout(() => this.answered || this.watch.setBehind(null), ANSWER_WAIT_MS);
  }

  /** @param {import("../sight/scene.js").Scene} scene */
  noteGround({ canvas, root }) {
    const ground = colorOf(canvas.fill)[3] * root.opacity;
    if (ground === this.ground) return;
    this.ground = ground;
    this.askParent();
  }

  /** @param {MessageEvent} event */
  onMessage(event) {
    if (!["ask", "call", "answer"].includes(event.data?.plainview)) return;
    event.stopImmediatePropagation();
    this.receive(/** @type {Window} */ (event.source), event.data);
  }

  /** @type {(from: Window, message: FrameMessage) => void} */
  receive(from, message) {
    const { watch } = this;
    if (message.plainview === "call") return this.askParent();
    if (message.plainview === "answer") {
      if (from !== watch.view.parent || from === watch.view) return;
      this.answered = true;
      watch.setBehind(message.behind === undefined || isArray(message.behind) ? message.behind : null);
      return;
    }
    const candidates = [...this.told.keys(), ...findAll(watch.document, "iframe,frame,object")];
    const frame = candidates.find((element) => windowOf(element) === from);
    if (from?.parent !== watch.view || from === watch.view) return;
    const scene = watch.scene();
    const behind = (/** @type {Element} */ element) =>
      watch.isShown ? frameBackdrop(scene.lookOf(element), scene) : undefined;
    if (frame) {
      const ground = message.ground > 0 && message.ground <= 1 ? +message.ground : 0;
      if (ground !== (frameGrounds.get(frame) ?? 0)) watch.triggers.onMovement();
      frameGrounds.set(frame, ground);
      if (!innerDocument(frame)) noteGuardIn(frame);
      this.asking.add(frame);
      this.told.delete(frame);
      return this.update(frame, behind(frame));
    }
    // An <embed> does not say which window is its own.
    const embeds = findAll(watch.document, "embed");
    if (embeds.length)
      send(watch.view, from, { plainview: "answer", behind: embeds.map(behind).find((each) => each !== undefined) });
  }

  /** @type {(frame: Element, behind: Backdrop | undefined) => void} */
  update(frame, behind) {
    guardInlineFrame(frame);
    if (behind !== undefined) refill(frame);
    else if (settings.withhold && !innerDocument(frame)) emptyIfUnguarded(frame, () => windowOf(frame));
    guardOther(innerDocument(frame));
    const isNews = this.told.get(frame) !== `${behind}`;
    this.told.set(frame, `${behind}`);
    const view = isNews && this.asking.has(frame) && windowOf(frame);
    if (view) send(this.watch.view, view, { plainview: "answer", behind });
  }

  /** @type {(frame: Element, event: Event) => void} */
  onLoad(frame, event) {
    if (noteInlineLoad(frame) || noteTenant(frame, () => this.watch.recheck(frame)))
      return event.stopImmediatePropagation();
    // The guard that has spoken may be that of an earlier document.
    const view = this.asking.has(frame) && !innerDocument(frame) && windowOf(frame);
    if (view) send(this.watch.view, view, { plainview: "call" });
    guardOther(innerDocument(frame));
    this.reportRefusal(frame);
    if (this.watch.started) this.watch.recheck(frame);
  }

  /**
   * A form may be sent from a frame that is out of sight, and its block page with it.
   * @param {Element} frame
   */
  reportRefusal(frame) {
    const { notices, scanner } = this.watch;
    const inner = innerDocument(frame);
    if (
      !inner?.title.startsWith(settings.blockedTitle) ||
      boxShows(this.watch.scene().lookOf(frame), this.watch.scene())
    )
      return;
    const notice = inner.title.slice(0, MAX_NOTICE_LETTERS);
    notices.refuse(notice);
    // A page can imitate a block page.
    scanner.noteApart(notice, true);
  }
}

/**
 * A frame's hidden text is also in the srcdoc attribute that it came from. Changing that loads the frame again,
 * so it is done only for prose that the proxy had no chance to seal.
 * @type {(frame: Element, hidden: string[]) => void}
 */
export function withholdSource(frame, hidden) {
  const source = getAttribute(frame, "srcdoc") ?? "";
  const prose = new Map(
    hidden.filter((text) => SENTENCE.test(text)).map((text) => [escapeText(text.trim()), text.trim()]),
  );
  const withheld = source.replace(/(?<=>)[^<>]+/g, (run) => {
    const text = prose.get(run.trim());
    return text ? run.replace(run.trim(), standIn(text)) : run;
  });
  if (withheld !== source) quietly(() => setAttribute(frame, "srcdoc", trustedMarkup(withheld)));
}
