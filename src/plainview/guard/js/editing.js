// Keeps the guard out of the way of typing. Writing to a text node sends every caret and range in it to its start.

import { TEXT, WeakMap, dataOf, queueMicrotask, setData, setTextareaValue, setTimeout, tagOf } from "./natives.js";
import { moveCaret, select, textareaValue, typeOf } from "./natives.js";
import { quietly } from "./quiet.js";
import { holdsWithheld, reveal } from "./standin.js";

/** @import {Watch} from "./watch.js" */

/**
 * @param {Node | null} node
 * @returns {node is Text}
 */
const isText = (node) => Boolean(node && typeOf(node) === TEXT);

/**
 * A place inside a stand-in means nothing in the original, so it counts as the end.
 * @param {HTMLTextAreaElement} field
 */
function openField(field) {
  if (!holdsWithheld(textareaValue(field))) return;
  const value = reveal(textareaValue(field));
  const [start, end] = [field.selectionStart, field.selectionEnd].map((offset) => offset && value.length);
  setTextareaValue(field, value);
  field.setSelectionRange(start, end);
}

export class Editing {
  inUse = false;
  /** @type {WeakMap<Node, string>} */
  typed = new WeakMap();
  /** @type {Text[]} hidden text that is open for the length of one edit */
  opened = [];

  /** @param {Watch} watch */
  constructor(watch) {
    this.watch = watch;
  }

  /**
   * Text in an editor stays if it was typed there, or could be read before something such as a dialog covered it.
   * @param {Text} text
   */
  keeps(text) {
    if (!this.inUse || !text.parentElement?.isContentEditable) return false;
    const data = dataOf(text);
    return this.typed.get(text) === data || this.watch.scanner.scannedTexts.get(text) === data;
  }

  /** @param {Event} event */
  onEvent(event) {
    if (!event.isTrusted) return;
    const target = /** @type {HTMLElement} */ (event.composedPath()[0]);
    if (event.type === "beforeinput" && tagOf(target) === "textarea") openField(/** @type {any} */ (target));
    const selection = target.isContentEditable && this.watch.view.getSelection();
    if (!selection) return;
    this.inUse = true;
    if (event.type === "beforeinput") this.open(selection);
    else if (event.type === "input") this.noteTyping(selection);
  }

  /** @param {Selection} selection */
  open(selection) {
    const { anchorNode, anchorOffset, focusNode, focusOffset } = selection;
    const hidden = [anchorNode, focusNode].filter(isText).filter((text) => holdsWithheld(dataOf(text)));
    this.opened = hidden;
    if (!anchorNode || !focusNode || !hidden.length) return;
    quietly(() => hidden.forEach((text) => setData(text, reveal(dataOf(text)))));
    /** @type {(node: any, offset: number) => number} */
    const place = (node, offset) => (offset && hidden.includes(node) ? dataOf(node).length : offset);
    select(selection, anchorNode, place(anchorNode, anchorOffset), focusNode, place(focusNode, focusOffset));
    // The page may cancel the edit.
    setTimeout(() => hidden.forEach((text) => this.watch.recheck(text)), 0);
  }

  /** @param {Selection} selection */
  noteTyping(selection) {
    const { focusNode: text, focusOffset } = selection;
    if (!isText(text) || holdsWithheld(dataOf(text))) return;
    if (!this.opened.length) return void this.typed.set(text, dataOf(text));
    this.watch.recheck(text);
    queueMicrotask(() => focusOffset && holdsWithheld(dataOf(text)) && moveCaret(selection, text, dataOf(text).length));
  }
}
