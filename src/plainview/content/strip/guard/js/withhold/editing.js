// Keeps the guard out of the way of typing. Writing to a text node sends every caret and range in it to its start.

import { restoreAttribute, setValue, valueOf } from "./attributes.js";
import { TEXT, WeakMap, WeakSet, dataOf, matches, moveCaret, queueMicrotask, select } from "../page/natives.js";
import { ELEMENT, setData, setTimeout, typeOf } from "../page/natives.js";
import { quietly } from "../page/quiet.js";
import { settings } from "../settings.js";
import { holdsWithheld, reveal } from "./standin.js";
import { restore, withheldParts } from "./withhold.js";

/** @import {Field} from "./attributes.js" */
/** @import {Watch} from "../schedule/watch.js" */

/**
 * @param {Node | null} node
 * @returns {node is Text}
 */
const isText = (node) => Boolean(node && typeOf(node) === TEXT);

/**
 * A place inside a stand-in means nothing in the original, so it counts as the end.
 * @param {Field} field
 */
export function openField(field) {
  const value = reveal(valueOf(field));
  if (value === valueOf(field)) return;
  const [start, end] = [field.selectionStart, field.selectionEnd].map((offset) => offset && value.length);
  if (valueOf(field).includes(settings.redacted)) return;
  quietly(() => restoreAttribute(field, "value"));
  if (value !== valueOf(field)) setValue(field, value);
  if (start !== null) field.setSelectionRange(start, end);
}

export class Editing {
  inUse = false;
  /** @type {WeakSet<Element>} */
  usedFields = new WeakSet();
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
    if (!this.holds(text)) return false;
    const data = dataOf(text);
    return this.typed.get(text) === data || this.watch.scanner.scannedTexts.get(text) === data;
  }

  /** @param {Text} text */
  holds(text) {
    return this.inUse && Boolean(text.parentElement?.isContentEditable);
  }

  /**
   * Code editors keep their state in the value and the selection of an unseen textarea that has the focus.
   * @param {Element} field
   */
  keepsValue(field) {
    return this.usedFields.has(field) || matches(field, "textarea:focus");
  }

  /** @param {Event} event */
  onEvent(event) {
    if (!event.isTrusted) return;
    const target = /** @type {HTMLElement} */ (event.composedPath()[0]);
    if (typeOf(target) !== ELEMENT) return;
    if (event.type === "beforeinput" && matches(target, "input,textarea")) {
      this.usedFields.add(target);
      openField(/** @type {Field} */ (target));
    }
    if (event.type === "focusin") return void (matches(target, "textarea") && this.watch.recheck(target));
    const selection = target.isContentEditable && this.watch.view.getSelection();
    if (!selection) return;
    if (!this.inUse) this.watch.review.request(true);
    this.inUse = true;
    if (event.type === "beforeinput") this.open(selection);
    else if (event.type === "input") this.noteTyping(selection);
  }

  /** @param {Selection} selection */
  open(selection) {
    quietly(() => [selection.anchorNode, selection.focusNode].filter(isText).filter(withheldParts).forEach(restore));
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
