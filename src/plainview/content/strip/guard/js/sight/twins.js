// A site often draws a text in pieces that it hides from screen readers, and repeats it for them out of sight.
// Without that copy the accessibility tree would have neither, and it says nothing that a person can't see.

import { TEXT, dataOf, getAttribute, textOf, typeOf } from "../page/natives.js";
import { sightOf } from "./sight.js";
import { reveal } from "../withhold/standin.js";
import { eachNode, renderedParent } from "../geometry/tree.js";

/** @import {Look} from "./look.js" */
/** @import {Scene} from "./scene.js" */

/** @type {(text: string) => string} */
const wording = (text) => reveal(text).replace(/[\s.,:$\xa3\u20ac]/g, "");

/** @type {(element: Element, scene: Scene) => string} */
function shownText(element, scene) {
  let shown = "";
  eachNode(element, (node) => {
    const holder = typeOf(node) === TEXT && renderedParent(node);
    const look = holder && scene.lookOf(holder);
    const text = /** @type {Text} */ (node);
    if (look && look.rendersContent && sightOf(text, look, scene) === true) shown += dataOf(text);
  });
  return shown;
}

/** @type {(look: Look, scene: Scene) => boolean} */
export function repeatsShownText({ block }, scene) {
  const { element } = block;
  if (!block.outOfFlow || element.firstElementChild) return false;
  return [element.previousElementSibling, element.nextElementSibling].some(
    (twin) =>
      twin !== null &&
      getAttribute(twin, "aria-hidden") === "true" &&
      wording(shownText(twin, scene)) === wording(textOf(element) ?? ""),
  );
}
