// Tells the page's scripts from code that an agent evaluates in the page. Both use the same built-ins, but only
// the page's code was loaded from an address.

import { Error, Set, WeakSet, currentScriptOf, isArray, matches, scriptsOf, textOf } from "./natives.js";
import { sha256 } from "./sha256.js";

/**
 * @typedef {object} CallSite
 * @property {() => string | undefined} getFileName
 * @property {() => string | undefined} getEvalOrigin
 * @property {() => string | undefined} getScriptNameOrSourceURL
 * @property {() => number | null} getLineNumber
 * @property {() => string} [getScriptHash]
 */

const V8Error = /** @type {any} */ (Error);
const { captureStackTrace } = V8Error;
const ADDRESS = /(?:^|\()(?:https?|blob|about|data|webpack[\w-]*):/;
// How Playwright and Puppeteer show in a stack.
const DRIVER = /eval at evaluate \(:|^pptr:|^__playwright|^__puppeteer/;

const INLINE_SCRIPT = "script:not([src],[type*=json i])";
const MAX_UNHASHED = 200;

/** @type {Element[]} */
const unhashed = [];
/** @type {WeakSet<Element>} */
const hashedScripts = new WeakSet();
/** @type {Set<string | undefined>} */
const scriptHashes = new Set();

/** @param {Element} script one that the page added, and may have removed as soon as it ran */
export function noteScript(script) {
  if (matches(script, INLINE_SCRIPT) && unhashed.push(script) > MAX_UNHASHED) unhashed.shift();
}

/**
 * A script element that the page made itself, as Turbo and jQuery do, has no address. Its source gives it away.
 * @param {CallSite[]} sites
 */
function isInScriptElement(sites) {
  for (const script of [...unhashed.splice(0), ...scriptsOf(document)]) {
    if (!hashedScripts.has(script) && matches(script, INLINE_SCRIPT)) scriptHashes.add(sha256(textOf(script) ?? ""));
    hashedScripts.add(script);
  }
  return sites.some((site) => scriptHashes.has(site.getScriptHash?.()));
}

/** @type {(above: Function) => unknown} */
function callSites(above) {
  const { prepareStackTrace, stackTraceLimit } = V8Error;
  const holder = { stack: undefined };
  V8Error.stackTraceLimit = 6;
  V8Error.prepareStackTrace = (/** @type {unknown} */ _, /** @type {CallSite[]} */ sites) => sites;
  try {
    captureStackTrace?.(holder, above);
    return holder.stack;
  } finally {
    V8Error.prepareStackTrace = prepareStackTrace;
    V8Error.stackTraceLimit = stackTraceLimit;
  }
}

/** @param {Function} wrapper the running function whose caller is in question */
export function calledByPage(wrapper) {
  const sites = callSites(wrapper);
  // Outside V8 there is no telling, and pages have to work.
  if (!isArray(sites)) return true;
  for (const site of /** @type {CallSite[]} */ (sites)) {
    if (site.getLineNumber() === null) continue;
    const origin = site.getFileName() || site.getEvalOrigin() || site.getScriptNameOrSourceURL() || "";
    if (DRIVER.test(origin)) return false;
    if (ADDRESS.test(origin)) return true;
  }
  return Boolean(currentScriptOf(document) || window.event) || isInScriptElement(sites);
}
