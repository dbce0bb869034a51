// Text that a style sheet writes, with `content` on ::before, ::after and ::marker.

import { faceOf, fillerFor } from "../withhold/filler.js";
import { Map, Set, WeakMap, WeakSet, css, getAttribute, matches, removeAttribute, rootOf } from "../page/natives.js";
import { ruleStyleOf, setAttribute, sheetsOf } from "../page/natives.js";

/** @import {Look} from "./look.js" */
/** @import {Realm} from "../page/patch.js" */

export const PSEUDOS = ["::before", "::after", "::marker"];
const PSEUDO_PART = /::(?:before|after|marker)/g;
// Stands among the selectors when a rule styles first lines. It matches no element.
const FIRST_LINES = ":not(*)";
const STRING = /(url\()?"((?:[^"\\]|\\[^])*)"/g;
// An icon's name or a bullet is not prose.
const PROSE = /\p{L}\p{L}.*\s.*\p{L}\p{L}|\p{L}{16}|\p{Lo}{4}/su;

/** @type {(content: string) => string} */
function textIn(content) {
  const strings = [...content.matchAll(STRING)].map(([, url, text]) => (url ? "" : text));
  return strings.join("").replace(/\\([\da-f]+ ?|[^])/g, (_, escaped) => (/^[\da-f]/.test(escaped) ? " " : escaped));
}

/**
 * A marker with no content of its own shows the list's type, which may be a string.
 * @type {(style: CSSStyleDeclaration, pseudo: string) => string}
 */
export function contentOf(style, pseudo) {
  const content = css(style, "content");
  const type = pseudo === "::marker" && content === "normal" ? css(style, "list-style-type") : "";
  return type.startsWith('"') ? type : content;
}

/** @type {(text: string) => boolean} */
const isProse = (text) => text.length > 3 && PROSE.test(text.slice(0, 400) + text.slice(-100));

/** @type {(look: Look) => string} */
const attributeFor = (look) => `data-plainview-${look.tag.slice(2)}`;

/**
 * Adds the selectors of elements whose pseudo-elements may hold prose or lie over other content.
 * @type {(rules: CSSRuleList, found: string[]) => void}
 */
function collectHosts(rules, found) {
  for (let i = 0; i < rules.length; i++) {
    const rule = /** @type {CSSStyleRule & CSSImportRule} */ (rules[i]);
    const selector = rule.selectorText;
    if (selector?.includes("::first-line")) found.push(FIRST_LINES);
    if (selector && selector.search(PSEUDO_PART) >= 0) {
      const style = ruleStyleOf(rule);
      const content = css(style, "content");
      const paints =
        /absolute|fixed/.test(css(style, "position")) &&
        /background|shadow|outline|backdrop|border(?![\w-]*radius)[\w-]*: \d\d/.test(style.cssText);
      if (paints || /attr\(|var\(/.test(content) || isProse(textIn(content))) {
        found.push(/&|:host|::slotted|::part/.test(selector) ? "*" : selector.replace(PSEUDO_PART, ":is(*)"));
      }
    }
    const inner = rule.cssRules ?? rule.styleSheet?.cssRules;
    if (inner?.length) collectHosts(inner, found);
  }
}

export class GeneratedContent {
  /** @type {WeakMap<CSSStyleSheet, {count: number, hosts: string[]}>} */
  sheets = new WeakMap();
  /** @type {Set<string>} */
  selectors = new Set();
  selector = "";
  // Set when some rules can't be read, so that any element may have pseudo-elements.
  blind = false;
  /** @type {WeakSet<Element>} */
  examined = new WeakSet();
  /** @type {WeakSet<Element>} */
  hosts = new WeakSet();
  /** @type {Map<string, string>} the text behind each rule of the guard's own sheet */
  texts = new Map();
  /** @type {Map<string, string>} */
  ruleNames = new Map();
  /** @type {CSSStyleSheet | undefined} */
  ownSheet;

  /** @param {Realm} view */
  constructor(view) {
    this.Sheet = view.CSSStyleSheet;
  }

  /** @type {(roots: Iterable<Document | ShadowRoot>, absent: WeakSet<Node>, adding: boolean) => void} */
  readSheets(roots, absent, adding) {
    const { selectors } = this;
    if (!adding) selectors.clear();
    for (const root of roots) {
      for (const sheet of sheetsOf(root)) {
        if (sheet === this.ownSheet || (sheet.ownerNode && absent.has(sheet.ownerNode))) continue;
        for (const host of this.hostsIn(sheet)) selectors.add(host);
      }
    }
    const selector = [...selectors].join();
    if (selector !== this.selector) this.forget();
    this.blind = selectors.has("*");
    this.selector = selector;
  }

  get stylesFirstLines() {
    return this.selectors.has(FIRST_LINES);
  }

  /** Has every element examined again. */
  forget() {
    this.examined = new WeakSet();
  }

  /** @param {CSSStyleSheet} sheet */
  hostsIn(sheet) {
    try {
      const rules = sheet.cssRules;
      let known = this.sheets.get(sheet);
      if (known?.count !== rules.length) {
        this.sheets.set(sheet, (known = { count: rules.length, hosts: [] }));
        collectHosts(rules, known.hosts);
      }
      return known.hosts;
    } catch {
      // The rules of a sheet from another origin are closed to scripts.
      this.sheets.delete(sheet);
      return ["*"];
    }
  }

  /** @param {Element} element */
  mayHave(element) {
    if (!this.selector || this.hosts.has(element)) return Boolean(this.selector);
    if (this.examined.has(element)) return false;
    this.examined.add(element);
    return this.blind || matches(element, `:is(${this.selector})`);
  }

  /**
   * The prose that the page gave a pseudo-element, if any.
   * @param {Look} look
   */
  proseOf(look) {
    const text =
      this.texts.get(getAttribute(look.element, attributeFor(look)) ?? "") ?? textIn(contentOf(look.style, look.tag));
    return isProse(text) ? text : "";
  }

  /** @type {(look: Look, text: string) => void} */
  withhold(look, text) {
    const face = faceOf(look.style);
    const key = look.tag + face.name + text;
    const sheet = (this.ownSheet ??= new this.Sheet());
    let name = this.ruleNames.get(key);
    if (!name) {
      this.ruleNames.set(key, (name = `${this.ruleNames.size}`));
      this.texts.set(name, text);
      const filler = fillerFor(text, face).replace(/[\n\r\f]/g, " ");
      // An important declaration in a layer beats any outside one.
      sheet.insertRule(`@layer{[${attributeFor(look)}="${name}"]${look.tag}{content:"${filler}"!important}}`);
    }
    const root = /** @type {Document} */ (rootOf(look.element));
    if (!sheetsOf(root).includes(sheet)) root.adoptedStyleSheets.push(sheet);
    if (getAttribute(look.element, attributeFor(look)) !== name) setAttribute(look.element, attributeFor(look), name);
  }

  /** @param {Look} look */
  restore(look) {
    removeAttribute(look.element, attributeFor(look));
  }
}
