// A control that grants something takes no click until it has stood still in view for a moment, so that a click meant
// for something else can't land on it. It is greyed out until then.

const SETTLE_MS = 1000;
/** @type {WeakMap<Element, {place: string, timer: number}>} */
const stands = new WeakMap();

/** @param {HTMLElement} control */
export function mustSettle(control) {
  control.classList.add("settles");
  control.ariaDisabled = "true";
  return control;
}

/** Call it after every change to the page. With `afresh`, every control starts over. */
export function settle(afresh = false) {
  for (const control of document.querySelectorAll(".settles")) {
    const { x, y, width } = control.getBoundingClientRect();
    const place = document.hidden || !width ? "" : `${Math.round(x + scrollX)} ${Math.round(y + scrollY)}`;
    const before = stands.get(control);
    if (before?.place === place && !afresh) continue;
    clearTimeout(before?.timer);
    control.ariaDisabled = "true";
    const timer = place ? setTimeout(() => (control.ariaDisabled = null), SETTLE_MS) : 0;
    stands.set(control, { place, timer });
  }
}

document.addEventListener("visibilitychange", () => settle(true));
document.addEventListener("toggle", () => settle(), true);
addEventListener("resize", () => settle());
