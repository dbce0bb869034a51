// A stand-in is what the guard leaves in the DOM for text that it withholds: a number written in characters of
// no width, then optional filler. It is part of the string, so it survives every way of copying a node.

import { Map, floor } from "../page/natives.js";
import { SEAL_START, unseal } from "./seal.js";

const EDGE = "\u2063";
const DIGITS = "\u2060\u2061\u2062\u2064";
const BLANK_DIGITS = ["  ", " \t", "\t ", "\t\t"];
export const STAND_IN = /\u2063([\u2060-\u2062\u2064]+)\u2063[^\u2063]*\u2063|\f([ \t]{12,})\f/g;
// Runs of invisible characters long enough to spell something. A subdivision flag has at most seven tags.
const SMUGGLED =
  /(?<![\u{1f3f4}\u{e0000}-\u{e007f}])[\u{e0000}-\u{e007f}]+|[\u{e0000}-\u{e007f}]{8,}|\p{VS}{2,}|[\u200b\u200c\ufeff\u200d]{6,}/gu;
const MAY_SMUGGLE = /[\udb40\u200b-\u200d\ufe00-\ufe0f\ufeff]/;

/** @type {Map<string, string>} */
const textsByNumber = new Map();
/** @type {Map<string, string>} */
const numbersByText = new Map();
// A random start keeps apart the stand-ins of two frames that trade nodes.
let nextNumber = 1024 + floor(Math.random() * 2048);

/** @param {string} text */
function numberFor(text) {
  let number = numbersByText.get(text);
  if (!number) {
    number = "";
    for (let rest = ++nextNumber; rest; rest >>= 2) number += DIGITS[rest & 3];
    numbersByText.set(text, number);
    textsByNumber.set(number, text);
  }
  return number;
}

/** @type {(text: string, filler?: string) => string} */
export const standIn = (text, filler = "") => EDGE + numberFor(text) + EDGE + filler + EDGE;

/**
 * For an attribute, the number is written in white space. A browser takes such a label for none, and names the
 * element by what it shows.
 * @param {string} text
 */
export function blankStandIn(text) {
  const number = numberFor(text);
  let blanks = "";
  for (let i = 0; i < number.length; i++) {
    for (let digit = 0; digit < 4; digit++) if (DIGITS[digit] === number[i]) blanks += BLANK_DIGITS[digit];
  }
  textsByNumber.set(blanks, text);
  return "\f" + blanks + "\f";
}

/** @type {(text: string) => boolean} */
export const holdsWithheld = (text) => text.includes(EDGE) || text.includes(SEAL_START) || text.includes("\f");

/** @typedef {(text: string) => string} Escape how to write text into a string that is markup */

/** @type {(text: string, escape?: Escape, isInner?: boolean) => string} */
export function withoutStandIns(text, escape, isInner) {
  if (!text.includes(EDGE) && !text.includes("\f")) return text;
  return text.replace(STAND_IN, (whole, number, blanks) => {
    const held = textsByNumber.get(number ?? blanks);
    if (held === undefined) return whole;
    // Text may be withheld with a stand-in already in it.
    const original = isInner ? held : withoutStandIns(held, undefined, true);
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
