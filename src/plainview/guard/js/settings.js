// What the proxy wrote on the guard's element, which is removed before the page can see it.

import { parseJson } from "./natives.js";

const ownElement = /** @type {HTMLScriptElement} */ (document.currentScript);

/**
 * @type {{key: string, withhold: boolean, scanPath: string, mark: string, markAttribute: string,
 *   scriptAttribute: string, redacted: string}}
 */
export const settings = parseJson(ownElement.dataset.plainview ?? "");
ownElement.remove();

const MARKS = new RegExp(settings.mark, "g");

/** @type {(text: string) => string} */
export const withoutMarks = (text) =>
  text.includes("[SECURITY ") || text.includes("by plainview: ") ? text.replace(MARKS, "") : text;
