// Where no gate sees the agent's steps, the proxy learns from here that a page has been given the agent's words.
// It is told before the page is, so it judges the page's next request knowing that.
// Under a gate, a page that nobody named gets keys only if they were meant for it: any frame can take the focus.

import { cancel, deleteProperty, eventTypeOf, insertedData, insertedText, keyOf, silence } from "../page/natives.js";
import { destinationOf, destinationUrl, isSameDocument, listen, now, urlOf } from "../page/natives.js";
import { after, patch } from "../page/patch.js";
import { tellProxyNow } from "./proxy.js";
import { settings } from "../settings.js";

/** @import {Realm} from "../page/patch.js" */

// A page may outlive its task, so a report holds only for a while.
const REPORT_HOLDS_MS = 2000;
export const TYPING_EVENTS = "keydown keyup beforeinput compositionstart paste drop";

let reportedAt = -Infinity;
let mayHear = !settings.asksToHear;

function reportTyping() {
  if (!settings.reportsTyping || now() - reportedAt < REPORT_HOLDS_MS) return;
  tellProxyNow("typing", {});
  reportedAt = now();
}

/** @param {KeyboardEvent & InputEvent} event */
export function onTyping(event) {
  if (!event.isTrusted) return;
  const type = eventTypeOf(event);
  const key = type === "keydown" || type === "keyup" ? keyOf(event) : "";
  // A longer key is the name of one, such as Tab or F1. The space bar scrolls.
  if (key === " " || (key.length > 1 && key < "\x80")) return;
  if (type === "beforeinput" && insertedText(event) === null && !insertedData(event)) return;
  // A drop goes where the pointer is, which the gate has seen.
  if (type !== "drop" && !(mayHear ||= tellProxyNow("typing", {}) === "{}")) {
    cancel(event);
    silence(event);
  } else if (type !== "keyup" && !(key && (event.ctrlKey || event.metaKey))) reportTyping();
}

/** @param {Realm} realm */
export function followTyping(realm) {
  // It would be given text with no event on the way.
  if (settings.asksToHear) deleteProperty(realm, "EditContext");
  if (!settings.reportsTyping) return;
  patch(
    realm,
    "prompt",
    "value",
    after((_, answer) => answer && reportTyping()),
  );
  if (realm.parent !== realm) return;
  // The proxy never sees a fragment or a user name. It knows whether the agent was shown this address.
  /** @param {string} address */
  const reportAddress = (address) => /^https?:\/\/(?:[^/]*@|.*#.)/.test(address) && tellProxyNow("typing", { address });
  const [arrival] = /** @type {PerformanceNavigationTiming[]} */ (realm.performance.getEntriesByType("navigation"));
  if (!realm.document.referrer && arrival?.type === "navigate") reportAddress(urlOf(realm.document));
  const { navigation } = /** @type {any} */ (realm);
  if (!navigation) return;
  listen(navigation, "navigate", (/** @type {any} */ event) => {
    const isFromOutside = event.userInitiated && !event.sourceElement && event.navigationType !== "traverse";
    if (isFromOutside && isSameDocument(destinationOf(event))) reportAddress(destinationUrl(destinationOf(event)));
  });
}
