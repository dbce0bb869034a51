// Replaces built-ins of the page with wrappers that keep their names and attributes.

import { Proxy, apply, defineProperty, getOwnPropertyDescriptor } from "./natives.js";

/** @typedef {Window & typeof globalThis} Realm */
/** @typedef {(native: Function, self: any, args: any[]) => any} Wrapper */

/**
 * Does nothing for a member that this browser lacks.
 * @param {object} owner
 * @param {string} names separated by spaces
 * @param {"value" | "get" | "set"} part a method, or one half of an accessor
 * @param {Wrapper} wrapper
 */
export function patch(owner, names, part, wrapper) {
  const handler = { __proto__: null, apply: wrapper };
  for (const name of names.split(" ")) {
    const native = getOwnPropertyDescriptor(owner, name)?.[part];
    if (native) defineProperty(owner, name, { [part]: new Proxy(native, handler) });
  }
}

/** @type {(action: (self: any, args: any[]) => void) => Wrapper} */
export const before = (action) => (native, self, args) => {
  action(self, args);
  return apply(native, self, args);
};

/** @type {(action: (self: any, result: any) => void) => Wrapper} */
export const after = (action) => (native, self, args) => {
  const result = apply(native, self, args);
  action(self, result);
  return result;
};
