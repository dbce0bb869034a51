// A stand-in is what the guard leaves in the DOM for text that it withholds: a number written in characters of
// no width, then optional filler. It is part of the string, so it survives every way of copying a node.

import { Map, floor } from "./natives.js";
import { SEAL_START, unseal } from "./seal.js";

const EDGE = "\u2063";
const DIGITS = "\u2060\u2061\u2062\u2064";
const STAND_IN = /\u2063([\u2060-\u2062\u2064]+)\u2063[^\u2063]*\u2063/g;
// Runs of invisible characters long enough to spell something. A subdivision flag has at most seven tags.
const SMUGGLED =
  /(?<![\u{1f3f4}\u{e0000}-\u{e007f}])[\u{e0000}-\u{e007f}]+|[\u{e0000}-\u{e007f}]{8,}|\p{VS}{2,}|[\u200b\u200c\ufeff\u200d]{6,}/gu;
const MAY_SMUGGLE = /[\udb40\u200b-\u200d\ufe00-\ufe0f\ufeff]/;

/** @type {Map<string, string>} */
const textsByNumber = new Map();
/** @type {Map<string, string>} */
const numbersByText = new Map();
// A random start keeps apart the stand-ins of two frames that trade nodes.
let nextNumber = floor(Math.random() * 4096);

/** @type {(text: string, filler?: string) => string} */
export function standIn(text, filler = "") {
  let number = numbersByText.get(text);
  if (!number) {
    number = "";
    for (let rest = ++nextNumber; rest; rest >>= 2) number += DIGITS[rest & 3];
    numbersByText.set(text, number);
    textsByNumber.set(number, text);
  }
  return EDGE + number + EDGE + filler + EDGE;
}

/** @type {(text: string) => boolean} */
export const holdsWithheld = (text) => text.includes(EDGE) || text.includes(SEAL_START);

/** @typedef {(text: string) => string} Escape how to write text into a string that is markup */

/** @type {(text: string, escape?: Escape) => string} */
export function withoutStandIns(text, escape) {
  if (!text.includes(EDGE)) return text;
  return text.replace(STAND_IN, (whole, number) => {
    const original = textsByNumber.get(number);
    if (original === undefined) return whole;
    return escape ? escape(original) : original;
  });
}

/** @type {(text: string, escape?: Escape) => string} */
export const reveal = (text, escape) => unseal(withoutStandIns(text, escape), escape);

/**
 * Takes out at once what invisible characters may spell. The proxy's scan deals with the rest.
 * @param {string} text
 */
export const withoutSmuggled = (text) =>
  MAY_SMUGGLE.test(text) ? text.replace(SMUGGLED, (run) => standIn(run)) : text;
