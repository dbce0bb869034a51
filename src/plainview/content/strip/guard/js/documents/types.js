// A javascript: URL that comes to a string replaces the document with one that has no guard, and no event tells of it.
// Only the default Trusted Types policy is asked first. So the proxy has each page require one, in report-only mode,
// and this one passes everything as it is but the result of such a URL.

import { apply, findFirst, headOf } from "../page/natives.js";
import { patch } from "../page/patch.js";
import { settings } from "../settings.js";

/** @import {Realm} from "../page/patch.js" */

const ENFORCING = "meta[http-equiv=content-security-policy i][content*=require-trusted-types-for i]";

/** @type {(factory: any, name: string, rules: object) => any} */
function createPolicy(factory, name, rules) {
  try {
    return factory?.createPolicy(name, rules);
  } catch {
    // A policy that the proxy never saw forbids the name.
    return undefined;
  }
}

/** @param {string} text */
const asItIs = (text) => text;
const ownPolicy = createPolicy(/** @type {any} */ (window).trustedTypes, "plainview", {
  createHTML: asItIs,
  createScriptURL: asItIs,
});

/** @type {(markup: string) => string} */
export const trustedMarkup = (markup) => ownPolicy?.createHTML(markup) ?? markup;

/** @type {(url: string) => string} */
export const trustedAddress = (url) => ownPolicy?.createScriptURL(url) ?? url;

/**
 * A page that makes a default policy of its own gets this one, which then follows the page's rules.
 * @param {Realm} realm
 * @param {boolean} isOnItsOwn whether no other window's guard would take charge of its next document
 */
export function keepDocument(realm, isOnItsOwn) {
  const { trustedTypes, TrustedTypePolicyFactory } = /** @type {any} */ (realm);
  if (!trustedTypes) return;
  /** @type {Record<string, Function | undefined> | undefined} */
  let pageRules;
  const isEnforced = () =>
    settings.enforcesTypes || Boolean(headOf(realm.document) && findFirst(headOf(realm.document), ENFORCING));
  /** @type {(name: string) => (...args: string[]) => unknown} */
  const rule =
    (name) =>
    (...args) => {
      const isForSink = args.length === 3;
      const given = pageRules?.[name] && apply(pageRules[name], undefined, args);
      const value = given ?? (isForSink && !isEnforced() ? args[0] : null);
      return value !== null && isOnItsOwn && args[2] === "Location href" ? `${value}\n;void 0` : value;
    };
  const rules = {
    createHTML: rule("createHTML"),
    createScript: rule("createScript"),
    createScriptURL: rule("createScriptURL"),
  };
  let policy = settings.enforcesTypes ? undefined : createPolicy(trustedTypes, "default", rules);
  patch(TrustedTypePolicyFactory.prototype, "createPolicy", "value", (native, factory, args) => {
    if (`${args[0]}` !== "default" || pageRules) return apply(native, factory, args);
    policy ??= apply(native, factory, ["default", rules]);
    pageRules = args[1] ?? {};
    return policy;
  });
  patch(TrustedTypePolicyFactory.prototype, "defaultPolicy", "get", () => (pageRules ? policy : null));
}
