// Web fonts that draw letters as blanks.

import { faceOf, hasInk } from "../withhold/filler.js";
import { Set, dataOf, fontsOf } from "../page/natives.js";
import { reveal } from "../withhold/standin.js";

/** @import {Look} from "./look.js" */

const LETTERS = "e t a o i n s";

export class BlankFonts {
  /** @type {Set<string>} */
  examined = new Set();
  /** @type {string[]} */
  blank = [];

  /** @param {Document} document */
  examine(document) {
    // The ruler knows only the fonts of the window that the guard was loaded in.
    if (document !== window.document) return;
    for (const { family, status } of fontsOf(document)) {
      if (status !== "loaded" || this.examined.has(family)) continue;
      this.examined.add(family);
      const name = family.replace(/^"|"$/g, "");
      const font = `16px "${name}"`;
      if (!hasInk(LETTERS, { font, spacing: "0px", transform: "none", name: font })) this.blank.push(name);
    }
  }

  /**
   * An icon font has blank letters too, but draws the words that they spell.
   * @type {(text: Text, look: Look) => boolean}
   */
  erase(text, look) {
    if (!this.blank.length) return false;
    const face = faceOf(look.style);
    return this.blank.some((family) => face.font.includes(family)) && !hasInk(reveal(dataOf(text)).trim(), face);
  }
}
