// Short messages from plainview, shown over the page.

import { Map, appendChild, bodyOf, createElement, findAll, htmlOf, isConnected, matches } from "./natives.js";
import { removeElement, setAttribute, setText, setTimeout, textOf } from "./natives.js";
import { quietly } from "./quiet.js";
import { settings, withoutMarks } from "./settings.js";
import { reveal } from "./standin.js";

const BOX_STYLE =
  "all:initial;display:block;position:fixed;inset:auto 8px 8px auto;z-index:2147483647;max-width:36em;" +
  "padding:8px 12px;border:2px solid #a40000;background:#fff4f4;color:#400;font:14px/1.4 sans-serif;" +
  "white-space:pre-line;overflow-wrap:anywhere;pointer-events:none";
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
    this.markTitle();
    this.render();
  }

  /** Also whenever the page rewrites its title, as frameworks do when they start. */
  markTitle() {
    const mark = this.warning || this.bannerMark();
    const [title] = mark ? findAll(this.document, "head>title") : [];
    if (title) quietly(() => setText(title, mark + withoutMarks(textOf(title) ?? "")));
  }

  /** What the proxy said of the page as it was delivered. */
  bannerMark() {
    const [banner] = findAll(this.document, `body>[${settings.markAttribute}=banner]`);
    const text = banner ? reveal(textOf(banner) ?? "") : "";
    return withoutMarks(text).trim() ? "" : text;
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

  render() {
    const text = (this.text = [this.warning, ...this.refusals.keys()].filter(Boolean).join("\n"));
    const box = (this.box ??= this.makeBox());
    // Everything outside an open modal dialog is inert, and absent from the accessibility tree.
    const places = [findAll(this.document, "dialog:modal").at(-1), bodyOf(this.document)];
    const parent = places.find((place) => place && !matches(place, ":read-write")) ?? htmlOf(this.document);
    quietly(() => {
      if (isConnected(box)) removeElement(box);
      if (!text || !parent) return;
      setText(box, text);
      appendChild(parent, box);
    });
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
