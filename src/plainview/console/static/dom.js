// Everything on the page is built here, from text nodes, so what a web page wrote can never become markup.

const UNSEEN = /(?![\n\r\t])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

/** Characters that would hide or reorder text are spelled out. @param {string} text */
function legible(text) {
  return text.replace(UNSEEN, (unseen) => `<U+${unseen.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}>`);
}

/**
 * @param {string} spec A tag and its classes, as in "span.pill.red".
 * @param {...(Node | string | false | null | undefined | 0)} children
 */
export function el(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes.filter(Boolean));
  for (const child of children) if (child) element.append(typeof child === "string" ? legible(child) : child);
  return element;
}

/** @param {string} label @param {string} style @param {() => unknown} action */
export function button(label, style, action) {
  const element = el(`button.${style}`, label);
  return onClick(element, action);
}

/**
 * One gesture acts once. The second click of a double click may land on whatever has taken the first one's place.
 * @param {HTMLElement} element @param {() => unknown} action
 */
export function onClick(element, action) {
  element.addEventListener("click", async (event) => {
    if (event.detail > 1 || element.ariaDisabled || element.ariaBusy) return;
    element.ariaBusy = "true";
    try {
      await action();
    } finally {
      element.ariaBusy = null;
    }
  });
  return element;
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/** @param {number} count @param {string} noun */
export function plural(count, noun) {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

/** A URL with its host standing out. It is no link, since following it would send the request. @param {string} url */
export function address(url) {
  const [, scheme, host, rest] = /^(\w+:\/\/)?([^/?#]*)(.*)$/s.exec(url) ?? [];
  return el("span.address", scheme, el("b", host), rest);
}

/** @type {WeakMap<Element, string>} */
const keys = new WeakMap();

/**
 * Makes `parent` show `items`. Nodes whose key is unchanged stay, with their focus, selection and open state.
 * @template T
 * @param {HTMLElement} parent @param {T[]} items @param {(item: T) => string} keyOf @param {(item: T) => Element} render
 */
export function show(parent, items, keyOf, render) {
  const wanted = new Map(items.map((item) => [keyOf(item), item]));
  const gone = [...parent.children].filter((node) => !wanted.has(keys.get(node) ?? ""));
  for (const node of gone) node.remove();
  const kept = new Map([...parent.children].map((node) => [keys.get(node), node]));
  let next = parent.firstElementChild;
  for (const [key, item] of wanted) {
    const node = kept.get(key) ?? render(item);
    keys.set(node, key);
    if (node === next) next = next.nextElementSibling;
    else parent.insertBefore(node, next);
  }
}
