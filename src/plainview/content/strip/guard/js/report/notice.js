// Short messages from plainview, shown beside what the page shows.

import {
  ELEMENT,
  Map,
  TEXT,
  appendChild,
  bodyOf,
  boxOf,
  createElement,
  findAll,
  firstChildOf,
} from "../page/natives.js";
import {
  dataOf,
  htmlOf,
  matches,
  nextOf,
  parentOf,
  removeElement,
  scrollHeightOf,
  setAttribute,
} from "../page/natives.js";
import { setText, setTimeout, textBox, textOf, typeOf } from "../page/natives.js";
import { quietly } from "../page/quiet.js";
import { overlaps } from "../geometry/rect.js";
import { settings, withoutMarks } from "../settings.js";
import { holdsWithheld, reveal } from "../withhold/standin.js";
import { eachNode } from "../geometry/tree.js";

const BOX_STYLE =
  "all:initial;display:block;position:fixed;z-index:2147483647;max-width:36em;" +
  "padding:8px 12px;border:2px solid #a40000;background:#fff4f4;color:#400;font:14px/1.4 sans-serif;" +
  "white-space:pre-line;overflow-wrap:anywhere;pointer-events:none";
const CORNERS = ["auto 8px 8px auto", "8px 8px auto auto", "auto auto 8px 8px", "8px auto auto 8px"];
const CONTENT = "button,input,select,textarea,img,svg,canvas,video,iframe";
const MAX_REFUSALS = 3;
const REFUSAL_MS = 120000;

export class Notices {
  warning = "";
  risk = 0;
  text = "";
  /** @type {Map<string, object>} */
  refusals = new Map();
  /** @type {HTMLElement | undefined} */
  box;

  /** @param {Document} document */
  constructor(document) {
    this.document = document;
  }

  /**
   * Marks the page as a whole, for as long as it lasts, with the gravest warning so far.
   * @type {(mark: string, risk: number) => void}
   */
  warn(mark, risk) {
    if (risk <= this.risk) return;
    this.risk = risk;
    this.warning = mark;
    this.render();
  }

  /** Takes over what the proxy said of the page as it was delivered, and returns it. */
  adoptBanner() {
    const [banner] = findAll(this.document, `body>[${settings.markAttribute}=banner]`);
    const mark = banner ? reveal(textOf(banner) ?? "") : "";
    if (!mark || withoutMarks(mark).trim()) return "";
    quietly(() => removeElement(banner));
    this.warn(mark, Number(/risk=(\d+)/.exec(mark)?.[1]));
    return mark;
  }

  /** @param {Element} element */
  isOwn(element) {
    const text = element === this.box && firstChildOf(element);
    return Boolean(text && !nextOf(text) && typeOf(text) === TEXT && textOf(text) === this.text);
  }

  /** @param {string} text stays until the next click */
  refuse(text) {
    const token = {};
    this.refusals.delete(text);
    this.refusals.set(text, token);
    if (this.refusals.size > MAX_REFUSALS) this.refusals.delete([...this.refusals.keys()][0]);
    this.render();
    setTimeout(() => this.refusals.get(text) === token && this.refusals.delete(text) && this.render(), REFUSAL_MS);
  }

  clearRefusals() {
    if (!this.refusals.size) return;
    this.refusals.clear();
    this.render();
  }

  /** Also after each sweep, since the page may have removed the box or moved under it. */
  render() {
    const text = (this.text = [this.warning, ...this.refusals.keys()].filter(Boolean).join("\n"));
    if (!text && !this.box) return;
    const box = (this.box ??= this.makeBox());
    // Everything outside an open modal dialog is inert, and absent from the accessibility tree.
    const places = [findAll(this.document, "dialog:modal").at(-1), bodyOf(this.document)];
    const parent = places.find((place) => place && !matches(place, ":read-write")) ?? htmlOf(this.document);
    quietly(() => {
      if (!text || !parent) return removeElement(box);
      if (!this.isOwn(box)) setText(box, text);
      if (parentOf(box) !== parent) appendChild(parent, box);
      this.place(box, parent);
    });
  }

  /**
   * In a corner of the window where it covers nothing, or else after the end of the page.
   * @type {(box: HTMLElement, parent: Element) => void}
   */
  place(box, parent) {
    /** @type {DOMRect[]} */
    const taken = [];
    eachNode(this.document, (node) => {
      const [text, element] = [/** @type {Text} */ (node), /** @type {Element} */ (node)];
      if (typeOf(node) === ELEMENT && matches(element, CONTENT)) taken.push(boxOf(element));
      if (typeOf(node) !== TEXT || parentOf(node) === box) return;
      if (dataOf(text).trim() && !holdsWithheld(dataOf(text).trim()[0])) taken.push(textBox(text));
    });
    /** @type {(position: string, inset: string) => void} */
    const move = (position, inset) => {
      box.style.setProperty("position", position, "important");
      box.style.setProperty("inset", inset, "important");
    };
    for (const corner of CORNERS) {
      move("fixed", corner);
      const place = boxOf(box);
      if (!taken.some((other) => overlaps(place, other))) return;
    }
    move(
      "absolute",
      `${scrollHeightOf(parent === bodyOf(this.document) ? htmlOf(this.document) : parent)}px auto auto 8px`,
    );
  }

  makeBox() {
    const box = /** @type {HTMLElement} */ (createElement(this.document, "div"));
    setAttribute(box, settings.markAttribute, "notice");
    setAttribute(box, "role", "status");
    setAttribute(box, "contenteditable", "false");
    // A policy against inline styles does not apply to the object model.
    box.style.cssText = BOX_STYLE.replaceAll(";", "!important;") + "!important";
    return box;
  }
}
