// Reading computed styles is most of the work on a long table or list, whose rows are styled alike. So elements that
// are sure to have the same style form a kin, and a property is read once for all of them.
//
// Two elements are kin if their parents are, or are one element; they have the same tag and match the same selectors;
// and nothing else can style them. Whatever is not known here to be harmless means no kin, and so costs only time.

import { Map, Set, allAnimations, attributeNames, findAll, getAttribute, hasAttributes } from "../page/natives.js";
import { htmlOf, namespaceOf, ruleStyleOf, sheetsOf, tagOf } from "../page/natives.js";
import { shadowOf } from "../geometry/tree.js";

// Each selector costs a search of the document, which has to be repaid.
const MIN_ELEMENTS = 3000;
const MAX_SELECTORS = 400;

const namesIn = (/** @type {string} */ list) => new Set(list.split(" "));

// The browser's own style for these depends only on their ancestors, their attributes and the STATES.
const PLAIN_TAGS = namesIn(
  "html body main article section nav aside header footer form div p pre blockquote h1 h2 h3 h4 h5 h6 ul ol li dl dt " +
    "dd table thead tbody tfoot tr th td a span b i em strong small code time label br",
);
const STATES = [":any-link", ":active", ":focus", ":fullscreen"];
const PLAIN_ATTRIBUTE = /^(?:class|id|href|title|role|rel|target|colspan|rowspan|scope|tabindex|(?:data|aria)-.*)$/;
// No resolved value of these depends on layout.
export const SHARED_PROPERTIES = namesIn(
  "display position float z-index opacity visibility content-visibility backface-visibility overflow contain " +
    "clip-path filter mix-blend-mode mask-image box-shadow outline-style background-color background-image " +
    "background-clip font-size letter-spacing white-space-collapse list-style-type text-decoration-line " +
    "-webkit-mask-box-image-source -webkit-text-security -webkit-text-fill-color -webkit-text-stroke-width",
);
// Unlike attr() or sibling-index(), these give the same for any two elements.
const PLAIN_FUNCTIONS =
  "var|env|url|calc|min|max|clamp|rgba?|hsla?|(?:ok)?l(?:ab|ch)|color(?:-mix)?|light-dark|[a-z-]*-gradient|rect|" +
  "(?:translate|scale|rotate|skew|matrix)(?:[xyz]|3d)?|blur|cubic-bezier|steps|repeat|minmax|counters?";
const MAY_DIFFER = new RegExp(`\\\\|container|(?<![\\w-])(?!(?:${PLAIN_FUNCTIONS})\\()[\\w-]+\\(`, "i");
const GROUP = /^@(?:media|supports|layer|import)\b/;
// What a keyframe does to an element is found through its animation.
const STYLES_NOTHING = /^@(?:font-face|keyframes|-webkit-keyframes|page|counter-style)\b/;
// Kin have the same tags all the way up, so such a selector can't tell them apart.
const ONLY_TAGS = /^[a-z\d* >]+$/;
const SELECTOR_TOKEN = /\\[^]|"(?:\\[^]|[^"\\])*"|[(),]/g;

export class Kin {
  /** @type {Map<string, string>} */
  values = new Map();
  /** @type {Map<string, Kin[]> | undefined} by tag, and then by the selectors that they match */
  children;
}

/**
 * The members of a list differ in specificity, so it matters which of them an element matches.
 * @type {(list: string, found: Set<string>) => void}
 */
function addSelectors(list, found) {
  let [depth, start] = [0, 0];
  for (const { 0: token, index } of list.matchAll(SELECTOR_TOKEN)) {
    if (token === "(" || token === ")") depth += token === "(" ? 1 : -1;
    if (token !== "," || depth) continue;
    found.add(list.slice(start, index));
    start = index + 1;
  }
  found.add(list.slice(start));
}

/**
 * Returns false if the rules are too many, or could tell apart two elements that match the same selectors.
 * @type {(rules: CSSRuleList, found: Set<string>) => boolean}
 */
function collectSelectors(rules, found) {
  if (rules.length > MAX_SELECTORS) return false;
  for (let i = 0; i < rules.length; i++) {
    const rule = /** @type {CSSStyleRule & CSSImportRule} */ (rules[i]);
    const inner = rule.cssRules ?? rule.styleSheet?.cssRules;
    if (rule.type === 1) {
      if (inner?.length || MAY_DIFFER.test(ruleStyleOf(rule).cssText)) return false;
      addSelectors(rule.selectorText, found);
    } else if (GROUP.test(rule.cssText)) {
      if (inner && !collectSelectors(inner, found)) return false;
    } else if (!STYLES_NOTHING.test(rule.cssText)) return false;
    if (found.size > MAX_SELECTORS) return false;
  }
  return true;
}

/**
 * A number for each element, which two share only if they match the same selectors. One that matches none is left out.
 * @type {(document: Document, selectors: Set<string>) => Map<Element, number>}
 */
function numberByMatches(document, selectors) {
  /** @type {Map<Element, number>} */
  const numbers = new Map();
  let last = 0;
  for (const selector of selectors) {
    if (ONLY_TAGS.test(selector)) continue;
    /** @type {Map<number | undefined, number>} */
    const renumbered = new Map();
    for (const element of findAll(document, selector)) {
      const old = numbers.get(element);
      if (!renumbered.has(old)) renumbered.set(old, ++last);
      numbers.set(element, /** @type {number} */ (renumbered.get(old)));
    }
  }
  return numbers;
}

/** The kins of one document at one moment. */
export class Kinship {
  /**
   * @param {Map<Element, number>} numbers
   * @param {Set<Element | null>} animated
   */
  constructor(numbers, animated) {
    this.numbers = numbers;
    this.animated = animated;
  }

  /** @param {Document} document */
  static of(document) {
    const selectors = new Set(STATES);
    try {
      if (!htmlOf(document).getElementsByTagName("*")[MIN_ELEMENTS]) return undefined;
      if (!sheetsOf(document).every((sheet) => collectSelectors(sheet.cssRules, selectors))) return undefined;
      const effects = allAnimations(document).map(({ effect }) => /** @type {KeyframeEffect} */ (effect));
      return new Kinship(numberByMatches(document, selectors), new Set(effects.map(({ target }) => target)));
    } catch {
      // The rules of a sheet from another origin are closed to scripts.
      return undefined;
    }
  }

  /**
   * Nothing below an element that has no kin has one either.
   * @type {(element: Element, parent: Kin) => Kin | undefined}
   */
  kinOf(element, parent) {
    const tag = tagOf(element);
    const isPlain = PLAIN_TAGS.has(tag) && namespaceOf(element) === "http://www.w3.org/1999/xhtml";
    if (!isPlain || shadowOf(element) || (this.animated.size && this.animated.has(element))) return undefined;
    if (hasAttributes(element) && !attributeNames(element).every((name) => PLAIN_ATTRIBUTE.test(name)))
      return MAY_DIFFER.test(getAttribute(element, "style") ?? "") ? undefined : new Kin();
    const children = (parent.children ??= new Map());
    let kins = children.get(tag);
    if (!kins) children.set(tag, (kins = []));
    return (kins[this.numbers.get(element) ?? 0] ??= new Kin());
  }
}
