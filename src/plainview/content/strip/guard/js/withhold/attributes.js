// Takes labels and the values of fields out, and puts them back.

import { getAttribute, inputValue, setAttribute, setInputValue, setTextareaValue, tagOf } from "../page/natives.js";
import { textOf, textareaValue } from "../page/natives.js";
import { withoutSeals } from "./seal.js";
import { settings } from "../settings.js";
import { blankStandIn, reveal } from "./standin.js";

/** @typedef {HTMLInputElement | HTMLTextAreaElement} Field */

export const LABELS = settings.labelAttributes;

/** @type {(element: Element, name: string, text: string) => void} */
export function withholdAttribute(element, name, text) {
  const blank = blankStandIn(text);
  if (getAttribute(element, name) !== blank) setAttribute(element, name, blank);
}

/**
 * Whether the proxy withheld a value for what it says, and not for where it stands.
 * @param {string} value
 */
export const isRedacted = (value) =>
  value.startsWith(settings.redacted) && !withoutSeals(value) && reveal(value) !== value;

/** @type {(element: Element, name: string) => void} */
export function restoreAttribute(element, name) {
  const value = getAttribute(element, name) ?? "";
  if (reveal(value) !== value && !value.includes(settings.redacted)) setAttribute(element, name, reveal(value));
}

/** @type {(field: Field) => string} */
export const valueOf = (field) => (tagOf(field) === "input" ? inputValue : textareaValue)(/** @type {any} */ (field));

/** @type {(field: Field, value: string) => void} */
export const setValue = (field, value) =>
  (tagOf(field) === "input" ? setInputValue : setTextareaValue)(/** @type {any} */ (field), value);

/**
 * The value that a script gave a field, which is in no node or attribute.
 * @param {Field} field
 */
export function givenValue(field) {
  const value = valueOf(field);
  return value === (tagOf(field) === "input" ? getAttribute(field, "value") : textOf(field)) ? "" : value;
}

/** @param {Field} field */
export function withholdValue(field) {
  const value = givenValue(field);
  if (value && value !== blankStandIn(reveal(value))) setValue(field, blankStandIn(reveal(value)));
}

/** @param {Field} field */
export function restoreValue(field) {
  const value = givenValue(field);
  if (value !== reveal(value)) setValue(field, reveal(value));
}
