// What the proxy wrote on the guard's element, which is removed before the page can see it.

import { parseJson } from "./page/natives.js";

const ownElement = /** @type {HTMLScriptElement} */ (document.currentScript);

/**
 * @typedef {Record<"faint" | "illegible" | "slit" | "emptyStretch" | "briefAnimation" | "labelWords" | "labelLetters"
 *   | "sentenceWords" | "otherWords" | "nearbyLevels" | "nearbyLetters"
 *   | "coveringStroke", number>} Thresholds explained in content/strip/thresholds.py
 */

/**
 * @type {{key: string, withhold: boolean, reportsTyping: boolean, asksToHear: boolean, enforcesTypes: boolean,
 *   thresholds: Thresholds, labelAttributes: string[], named: string, scanPath: string, mark: string,
 *   markAttribute: string, scriptAttribute: string, redacted: string, blockedTitle: string}}
 */
export const settings = parseJson(ownElement.dataset.plainview ?? "");
export const { thresholds } = settings;
ownElement.remove();

// A document that the proxy never saw has these from the guard that made it.
export const { origin: proxiedOrigin = location.origin, markup: ownMarkup } = ownElement.dataset;
const ownTags = ownElement.src
  ? ownElement.outerHTML.replace(' src="/', ` src="${proxiedOrigin}/`)
  : ownElement.outerHTML;

/**
 * The guard's element for such a document.
 * @param {string} [markup] in base64, for it to write once it has started
 */
export const guardElement = (markup = "") =>
  ownTags.replace(
    / data-origin="[^"]*" data-markup="[^"]*"|(?= data-plainview=)/,
    () => ` data-origin="${proxiedOrigin}" data-markup="${markup}"`,
  );

export const MARKS = new RegExp(settings.mark, "g");

/** @type {(text: string) => string} */
export const withoutMarks = (text) =>
  text.includes("[SECURITY ") || text.includes("by plainview: ") ? text.replace(MARKS, "") : text;
