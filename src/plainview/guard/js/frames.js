// A frame can't tell whether it shows, so the guard of its parent tells it. Until then it shows nothing.

import { Map, WeakSet, findAll, isArray, setTimeout } from "./natives.js";
import { GUARD, guardFrame } from "./realm.js";
import { frameBackdrop } from "./sight.js";

/** @import {Backdrop} from "./contrast.js" */
/** @import {Watch} from "./watch.js" */
/** @typedef {{plainview: "ask"} | {plainview: "answer", behind?: Backdrop}} FrameMessage */

// A parent that has not answered by then has no guard.
const ANSWER_WAIT_MS = 2000;

/** @type {(frame: Element) => Window | null} */
const windowOf = (frame) => /** @type {HTMLIFrameElement} */ (frame).contentWindow;

/**
 * At once within an origin, and by message across origins.
 * @type {(from: Window, to: Window, message: FrameMessage) => void}
 */
function send(from, to, message) {
  let guard;
  try {
    guard = /** @type {any} */ (to)[GUARD];
  } catch {
    to.postMessage(message, "*");
  }
  guard?.(from, message);
}

export class Frames {
  /** @type {Map<Element, string>} what each frame was last told */
  told = new Map();
  /** @type {WeakSet<Element>} */
  asking = new WeakSet();
  answered = false;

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
    send(view, view.parent, { plainview: "ask" });
    setTimeout(() => this.answered || this.watch.setBehind(null), ANSWER_WAIT_MS);
  }

  /** @param {MessageEvent} event */
  onMessage(event) {
    if (event.data?.plainview !== "ask" && event.data?.plainview !== "answer") return;
    event.stopImmediatePropagation();
    this.receive(/** @type {Window} */ (event.source), event.data);
  }

  /** @type {(from: Window, message: FrameMessage) => void} */
  receive(from, message) {
    const { watch } = this;
    if (message.plainview === "answer") {
      if (from !== watch.view.parent || from === watch.view) return;
      this.answered = true;
      watch.setBehind(message.behind === undefined || isArray(message.behind) ? message.behind : null);
      return;
    }
    const candidates = [...this.told.keys(), ...findAll(watch.document, "iframe,frame,object")];
    const frame = candidates.find((element) => windowOf(element) === from);
    if (!frame) return;
    this.asking.add(frame);
    this.told.delete(frame);
    const scene = watch.scene();
    this.update(frame, watch.isShown ? frameBackdrop(scene.lookOf(frame), scene) : undefined);
  }

  /** @type {(frame: Element, behind: Backdrop | undefined) => void} */
  update(frame, behind) {
    const view = windowOf(frame);
    if (!view) return;
    const isNews = this.told.get(frame) !== `${behind}`;
    this.told.set(frame, `${behind}`);
    if (isNews && this.asking.has(frame)) send(this.watch.view, view, { plainview: "answer", behind });
  }

  /** @param {Element} frame */
  onLoad(frame) {
    guardFrame(frame, windowOf(frame));
    if (this.watch.started) this.watch.recheck(frame);
  }
}
