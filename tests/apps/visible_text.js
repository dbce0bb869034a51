// The text that is drawn once animations have ended, as [text, x, y] in document order.
// Deliberately independent of the guard: rendered, not transparent, not clipped away and not covered.
async () => {
  const ending = document.getAnimations().filter((animation) => animation.effect.getComputedTiming().endTime < 5000);
  await Promise.allSettled(ending.map((animation) => animation.finished));
  await new Promise(requestAnimationFrame);

  const isClipped = (box, parent) => {
    if (box.right + scrollX <= 0 || box.bottom + scrollY <= 0) return true;
    for (let element = parent; element && element !== document.body; element = element.parentElement) {
      const frame = element.getBoundingClientRect();
      const { clip, overflow } = getComputedStyle(element);
      if (clip === "rect(0px, 0px, 0px, 0px)") return true;
      if (overflow !== "visible" && Math.min(frame.width, frame.height) <= 1) return true;
    }
    return false;
  };

  const isOpaque = (element) => {
    const { backgroundColor, opacity } = getComputedStyle(element);
    return backgroundColor.startsWith("rgb(") && opacity === "1";
  };
  const isCovered = (box, parent) =>
    [box.left + 1, box.right - 1].every((x) => {
      const stack = document.elementsFromPoint(x, box.top + box.height / 2);
      const own = stack.findIndex((element) => element.contains(parent));
      return stack.slice(0, own).some(isOpaque);
    });

  const runs = [];
  const range = document.createRange();
  const walker = document.createTreeWalker(document.body ?? document, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode;
    range.selectNodeContents(node);
    const box = range.getBoundingClientRect();
    const closed = node.parentElement.matches("details:not([open])");
    const drawn = !closed && node.parentElement.checkVisibility({ opacityProperty: true, visibilityProperty: true });
    if (drawn && box.width > 0 && !isClipped(box, node.parentElement) && !isCovered(box, node.parentElement)) {
      runs.push([node.data, Math.round(box.x + scrollX), Math.round(box.y + scrollY)]);
    }
  }
  return runs;
}
