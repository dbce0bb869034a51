// Roughly the words that a reader would find in a text, as content/strip/prose.py counts them.

import { thresholds } from "../settings.js";

// Some scripts write no spaces between words.
const WORD = /(?:(?=\p{L})[\u0e00-\uffff]){1,3}|\p{Lu}?\p{Ll}{2,16}|(?:(?![\u0e00-\uffff])[\p{L}\p{M}]){1,16}/gu;
const NOT_WORDS = /^(?:https?:\/\/|\/)[\w./:?&=#~%-]*$|^[\w.+-]{1,40}@[\w.-]{1,40}$|^[\da-f-]{8,}$/i;
const ENOUGH_WORDS = 200;

/** @param {string} token */
function wordsInToken(token) {
  if (NOT_WORDS.test(token)) return [];
  const words = token.match(WORD) ?? [];
  if (words.length < 2 || /[^\0-\x7f]/.test(token)) return words;
  const long = words.filter((word) => word.length > 2);
  const isRandom = long.join("").length < 0.7 * token.replace(/[\W_]/g, "").length;
  return isRandom ? (token.length <= 16 ? [token] : []) : long;
}

/** @param {string} text */
export function wordsIn(text) {
  const words = [];
  for (const [token] of text.matchAll(/\S{1,2000}/g)) if (words.push(...wordsInToken(token)) > ENOUGH_WORDS) break;
  return words;
}

/** @param {string} text */
export const isShortName = (text) =>
  text.trim().replace(/\s+/g, " ").length <= thresholds.labelLetters && wordsIn(text).length <= thresholds.labelWords;
