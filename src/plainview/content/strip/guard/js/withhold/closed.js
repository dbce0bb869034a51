// What is left to do when a page can't be judged: all its text is withheld. The cause may be a broken built-in or a
// tree too deep to recurse into, so this uses neither.

import { LABELS, withholdAttribute } from "./attributes.js";
import { COMMENT, ELEMENT, TEXT, appendChild, createElement, firstChildOf, getAttribute } from "../page/natives.js";
import { bodyOf, hostOf, htmlOf, nextOf, parentOf, setText, tagOf, typeOf } from "../page/natives.js";
import { quietly } from "../page/quiet.js";
import { shadowOf } from "../geometry/tree.js";
import { withholdUnread } from "./withhold.js";

const UNJUDGED = "plainview could not tell what this page shows, so its text is withheld.";
const SHADOW_ROOT = 11;

/** @type {(node: Node) => Node | null} */
function following(node) {
  const isElement = typeOf(node) === ELEMENT;
  const tag = isElement && tagOf(/** @type {Element} */ (node));
  const inner = (isElement && shadowOf(/** @type {Element} */ (node))) || firstChildOf(node);
  if (inner && tag !== "script" && tag !== "style") return inner;
  for (let outer = /** @type {Node | null} */ (node); outer; outer = parentOf(outer)) {
    if (typeOf(outer) === SHADOW_ROOT) {
      outer = hostOf(/** @type {ShadowRoot} */ (outer));
      if (firstChildOf(outer)) return firstChildOf(outer);
    }
    if (nextOf(outer)) return nextOf(outer);
  }
  return null;
}

/**
 * Returns the element that says so.
 * @type {(document: Document, notice?: Element) => Element}
 */
export function withholdEverything(document, notice = createElement(document, "p")) {
  const write = () => {
    for (let node = following(document); node; node = following(node)) {
      const type = typeOf(node);
      if ((type === TEXT || type === COMMENT) && parentOf(node) !== notice) withholdUnread(/** @type {Text} */ (node));
      for (let i = 0; type === ELEMENT && i < LABELS.length; i++) {
        const element = /** @type {Element} */ (node);
        const label = getAttribute(element, LABELS[i]);
        if (label && label[0] !== "\f") withholdAttribute(element, LABELS[i], label);
      }
    }
    if (parentOf(notice)) return;
    setText(notice, UNJUDGED);
    appendChild(bodyOf(document) ?? htmlOf(document) ?? document, notice);
  };
  try {
    quietly(write);
  } catch {
    write();
  }
  return notice;
}
