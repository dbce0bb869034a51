// Labels and data: text that stays although nobody sees it, unless the proxy flags it.

import { TEXT, attributeNames, dataOf, getAttribute, hasAttributes, setAttribute, setData } from "../page/natives.js";
import { Set, tagOf, templateContent, textOf, typeOf } from "../page/natives.js";
import { settings } from "../settings.js";
import { holdsWithheld, reveal, standIn } from "../withhold/standin.js";
import { eachNode } from "../geometry/tree.js";

/** @typedef {{text: string, withhold: () => void}} Label */

// Their values are code, addresses or geometry.
const TECHNICAL =
  /^(?:class|style|id|href|src|srcset|srcdoc|sizes|rel|d|points|transform|viewBox|media|allow|sandbox|on.*)$/;
// Scripts that hold text for readers, and never run.
const DATA_TYPE = /ld\+json|^text\/(?:plain|markdown|llm|html|(?:x-)?template)/i;
const HOLDS_DATA = new Set(["template", "title", "noscript", "datalist"]);
const MIN_LETTERS = 12;

/** @type {(text: string) => boolean} */
const couldBeProse = (text) => text.length >= MIN_LETTERS && /[\s\u0100-\uffff]/.test(text);

/** @type {(element: Element, name: string, labels: Label[]) => void} */
export function addAttribute(element, name, labels) {
  if (TECHNICAL.test(name)) return;
  const text = getAttribute(element, name) ?? "";
  if (!couldBeProse(text) || reveal(text) !== text) return;
  const withhold = () =>
    reveal(getAttribute(element, name) ?? "") === text && setAttribute(element, name, standIn(text, settings.redacted));
  labels.push({ text, withhold });
}

/** @type {(holder: Node, labels: Label[]) => void} */
export function addContent(holder, labels) {
  const text = textOf(holder) ?? "";
  if (!couldBeProse(text) || reveal(text) !== text) return;
  const withhold = () =>
    eachNode(holder, (node) => {
      const data = typeOf(node) === TEXT ? dataOf(/** @type {Text} */ (node)) : "";
      if (data.trim() && !holdsWithheld(data)) setData(/** @type {Text} */ (node), standIn(data));
    });
  labels.push({ text, withhold });
}

/**
 * The proxy has read the JSON that came with the page, which may be long.
 * @type {(element: Element, labels: Label[], isWritten?: boolean) => void}
 */
export function addData(element, labels, isWritten) {
  const tag = tagOf(element);
  const type = tag === "script" ? (getAttribute(element, "type") ?? "") : "";
  if (tag === "template" && "content" in element)
    addContent(templateContent(/** @type {HTMLTemplateElement} */ (element)), labels);
  else if (tag !== "template" && HOLDS_DATA.has(tag)) addContent(element, labels);
  else if (DATA_TYPE.test(type) || (isWritten && /json/i.test(type))) addContent(element, labels);
}

/** @type {(element: Element) => boolean} */
export const mayHaveLabels = (element) => hasAttributes(element) || HOLDS_DATA.has(tagOf(element));

/** @type {(element: Element, labels: Label[]) => void} */
export function addElement(element, labels) {
  for (const name of attributeNames(element)) addAttribute(element, name, labels);
  addData(element, labels);
}
