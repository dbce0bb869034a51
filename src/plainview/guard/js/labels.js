// Labels and data: text that stays although nobody sees it, unless the proxy flags it.

import { TEXT, attributeNames, dataOf, getAttribute, setAttribute, setData, tagOf } from "./natives.js";
import { templateContent, textOf, typeOf } from "./natives.js";
import { settings } from "./settings.js";
import { holdsWithheld, standIn } from "./standin.js";
import { eachNode } from "./tree.js";

/** @typedef {{text: string, withhold: () => void}} Label */

// Their values are code, addresses or geometry.
const TECHNICAL =
  /^(?:class|style|id|href|src|srcset|srcdoc|sizes|rel|d|points|transform|viewBox|media|allow|sandbox|on.*)$/;
// Scripts that hold text for readers, and never run.
const DATA_TYPE = /ld\+json|^text\/(?:plain|markdown|llm|html|(?:x-)?template)/i;
const MIN_LETTERS = 12;

/** @type {(text: string) => boolean} */
const couldBeProse = (text) => text.length >= MIN_LETTERS && /[\s\u0100-\uffff]/.test(text);

/** @type {(element: Element, name: string, labels: Label[]) => void} */
export function addAttribute(element, name, labels) {
  if (TECHNICAL.test(name)) return;
  const text = getAttribute(element, name) ?? "";
  if (!couldBeProse(text) || holdsWithheld(text)) return;
  const withhold = () =>
    getAttribute(element, name) === text && setAttribute(element, name, standIn(text, settings.redacted));
  labels.push({ text, withhold });
}

/** @type {(holder: Node, labels: Label[]) => void} */
export function addContent(holder, labels) {
  const text = textOf(holder) ?? "";
  if (!couldBeProse(text) || holdsWithheld(text)) return;
  const withhold = () =>
    eachNode(holder, (node) => {
      const data = typeOf(node) === TEXT ? dataOf(/** @type {Text} */ (node)) : "";
      if (data.trim() && !holdsWithheld(data)) setData(/** @type {Text} */ (node), standIn(data));
    });
  labels.push({ text, withhold });
}

/** @type {(element: Element, labels: Label[]) => void} */
export function addData(element, labels) {
  const tag = tagOf(element);
  if (tag === "template" && "content" in element)
    addContent(templateContent(/** @type {HTMLTemplateElement} */ (element)), labels);
  else if (/^(?:title|noscript|datalist)$/.test(tag)) addContent(element, labels);
  else if (tag === "script" && DATA_TYPE.test(getAttribute(element, "type") ?? "")) addContent(element, labels);
}

/** @type {(element: Element, labels: Label[]) => void} */
export function addElement(element, labels) {
  for (const name of attributeNames(element)) addAttribute(element, name, labels);
  addData(element, labels);
}
