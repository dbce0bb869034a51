// Tells the agent when the proxy refused a request that the page made in the background.

import { apply, listen, then } from "../page/natives.js";
import { before, patch } from "../page/patch.js";

/** @import {Realm} from "../page/patch.js" */

const MAX_REASON_LETTERS = 300;

/** @type {(header: (name: string) => string | null | undefined) => string} */
function refusalIn(header) {
  const code = header("plainview-blocked");
  if (!code || header("plainview-quiet")) return "";
  const reason = (header("plainview-reason") ?? "").slice(0, MAX_REASON_LETTERS);
  return `plainview blocked a request from this page (${code}). ${reason}`.trim();
}

/** @param {XMLHttpRequest} request */
function headersOf(request) {
  // Asking by name for a header that CORS does not expose would log an error in the console.
  const all = request.getAllResponseHeaders();
  return (/** @type {string} */ name) => new RegExp(`^${name}: (.*)`, "m").exec(all)?.[1];
}

/** @type {(realm: Realm, tell: (notice: string) => void) => void} */
export function reportRefusals(realm, tell) {
  /** @param {Parameters<typeof refusalIn>[0]} header */
  const report = (header) => refusalIn(header) && tell(refusalIn(header));

  patch(realm, "fetch", "value", (native, self, args) =>
    then(apply(native, self, args), (/** @type {Response} */ response) => {
      if (response.status === 403) report((name) => response.headers.get(name));
      return response;
    }),
  );

  /** @this {XMLHttpRequest} */
  function onResponse() {
    if (this.status === 403) report(headersOf(this));
  }
  patch(
    realm.XMLHttpRequest.prototype,
    "send",
    "value",
    before((request) => listen(request, "load", onResponse)),
  );
}
