// The part of a pass that deals with labels in attributes and with the values of fields.

import { isSentence, labelStays } from "./attributes.js";
import { LABELS, givenValue, isRedacted, restoreAttribute, restoreValue } from "../withhold/attributes.js";
import { withholdAttribute, withholdValue } from "../withhold/attributes.js";
import { getAttribute, hasAttributes, inputType, matches, tagOf } from "../page/natives.js";
import { quietly } from "../page/quiet.js";
import { settings } from "../settings.js";
import { contentShows } from "../sight/sight.js";
import { reveal } from "../withhold/standin.js";

/** @import {Field} from "../withhold/attributes.js" */
/** @import {Look} from "../sight/look.js" */
/** @import {Scene} from "../sight/scene.js" */
/** @import {Watch} from "../schedule/watch.js" */

const HAS_LABEL = `:is(${LABELS.map((name) => `[${name}]`)}):not(link,style,meta,param)`;
const SHORTEST_SENTENCE = 10;

export class Labels {
  /** @type {[Element, Look | null, string, string][]} each with its name and its text */
  attributes = [];
  /** @type {[Field, Look | null][]} */
  fields = [];

  /**
   * @param {Watch} watch
   * @param {Scene} scene
   */
  constructor(watch, scene) {
    this.watch = watch;
    this.scene = scene;
  }

  /**
   * Returns whether the element has anything to judge.
   * @type {(element: Element, look: Look | null) => boolean}
   */
  add(element, look) {
    const tag = tagOf(element);
    const isField = tag === "textarea" || tag === "input";
    if (!settings.withhold || !(isField || (hasAttributes(element) && matches(element, HAS_LABEL)))) return false;
    const before = this.attributes.length + this.fields.length;
    for (const name of LABELS) {
      const value = getAttribute(element, name) ?? "";
      if (value.length < SHORTEST_SENTENCE || isRedacted(value)) continue;
      const text = reveal(value);
      if (this.watch.scanner.flagged.has(text) && text !== value) continue;
      if (text !== value || isSentence(text)) this.attributes.push([element, look, name, text]);
    }
    const field = /** @type {Field} */ (element);
    const takesText =
      tag === "textarea" || (tag === "input" && /text|search/.test(inputType(/** @type {any} */ (field))));
    if (takesText && givenValue(field)) this.fields.push([field, look]);
    return this.attributes.length + this.fields.length > before;
  }

  finish() {
    const { watch, scene } = this;
    /** @param {Look | null} look */
    const shown = (look) => (watch.isShown ? look : null);
    const labels = this.attributes.map(
      ([element, look, name, text]) =>
        !isSentence(text) ||
        (name === "value" && watch.editing.keepsValue(element)) ||
        labelStays(element, shown(look), name, text, scene),
    );
    const values = this.fields.map(([field, look]) =>
      look && watch.isShown
        ? watch.editing.keepsValue(field) || !isSentence(reveal(givenValue(field))) || contentShows(look, scene)
        : tagOf(field) === "input" && !isSentence(reveal(givenValue(field))),
    );
    quietly(() => {
      this.attributes.forEach(([element, look, name, text], i) => {
        if (labels[i]) return restoreAttribute(element, name);
        watch.scanner.noteAttribute(element, name);
        withholdAttribute(element, name, text);
        if (look) watch.changeable.add(element);
      });
      this.fields.forEach(([field, look], i) => {
        (values[i] ? restoreValue : withholdValue)(field);
        if (look && !values[i]) watch.changeable.add(field);
      });
    });
  }
}
