// The tree as it is rendered: through shadow roots, closed ones too, and slots.

import {
  DOCUMENT,
  ELEMENT,
  WeakMap,
  apply,
  assignedNodes,
  findAll,
  firstChildOf,
  hostOf,
  nextOf,
} from "../page/natives.js";
import { INSTRUCTION, documentOf, openShadowOf, parentOf, typeOf } from "../page/natives.js";
import { patch } from "../page/patch.js";

/** @import {Realm} from "../page/patch.js" */

/** @type {WeakMap<Element, ShadowRoot>} */
const closedRoots = new WeakMap();

/** @type {(element: Element) => ShadowRoot | null} */
export const shadowOf = (element) => openShadowOf(element) ?? closedRoots.get(element) ?? null;

/**
 * The element that a connected node is rendered in, or null for the root and for a child that no slot takes.
 * @param {Node} node
 * @returns {Element | null}
 */
export function renderedParent(node) {
  const parent = parentOf(node);
  if (!parent || typeOf(parent) === DOCUMENT) return null;
  if (typeOf(parent) !== ELEMENT) return hostOf(/** @type {ShadowRoot} */ (parent));
  const shadow = shadowOf(/** @type {Element} */ (parent));
  if (!shadow) return /** @type {Element} */ (parent);
  if (shadow.mode === "open") return /** @type {Element} */ (node).assignedSlot;
  const slots = /** @type {HTMLSlotElement[]} */ (findAll(shadow, "slot"));
  return slots.find((slot) => "assignedNodes" in slot && assignedNodes(slot).includes(node)) ?? null;
}

/** @type {(node: Node) => boolean} whether it is the instruction by which an XML document links a style sheet */
export const namesSheet = (node) =>
  typeOf(node) === INSTRUCTION && node.nodeName === "xml-stylesheet" && parentOf(node) === documentOf(node);

/**
 * Visits a node and all below it, shadow trees included.
 * @param {Node} node
 * @param {(node: Node) => void} visit
 */
export function eachNode(node, visit) {
  visit(node);
  const shadow = typeOf(node) === ELEMENT && shadowOf(/** @type {Element} */ (node));
  if (shadow) eachNode(shadow, visit);
  for (let child = firstChildOf(node); child; child = nextOf(child)) eachNode(child, visit);
}

/**
 * No script can reach a closed root that markup declares, so those are declared open, as the proxy does.
 * @param {unknown} markup
 */
const withOpenRoots = (markup) =>
  typeof markup === "string"
    ? markup.replace(/(<template\s[^<>]*shadowrootmode\s*=\s*["']?)closed/gi, "$1open")
    : markup;

/** @type {(realm: Realm, onAttach: (host: Element) => void) => void} */
export function followShadowRoots(realm, onAttach) {
  patch(realm.Element.prototype, "attachShadow", "value", (native, host, args) => {
    const declaredOpen = args[0]?.mode === "closed" && openShadowOf(host);
    const root = apply(native, host, declaredOpen ? [{ ...args[0], mode: "open" }] : args);
    closedRoots.set(host, root);
    onAttach(host);
    return root;
  });
  for (const owner of [realm.Element.prototype, realm.ShadowRoot.prototype, realm.Document]) {
    patch(owner, "setHTMLUnsafe parseHTMLUnsafe", "value", (native, self, args) =>
      apply(native, self, args.map(withOpenRoots)),
    );
  }
}
