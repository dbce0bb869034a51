// Draws the words that a page has in view onto a sheet of a screenshot's size, in the system's own fonts.
// It is only a guess at the screenshot: a word is believed where the pixels agree, and OCR reads the rest.
(width, height) => {
  const scripts = (...names) => names.map((name) => `\\p{sc=${name}}`).join("");
  // Symbols and rare scripts can be made to look like other words, and a short piece has no room to differ unseen.
  const SPACED = `!-,.-~¡-¬®-ÿ‘-‟${scripts("Latin", "Greek", "Cyrillic", "Arabic", "Hebrew")}`;
  const SINGLE = `\\p{P}\\p{Sc}ー${scripts("Han", "Hiragana", "Katakana", "Hangul")}`;
  const PIECE = new RegExp(`[${SPACED}]{1,12}-?|[${SINGLE}]`, "gu");
  const CASES = {
    uppercase: (text) => text.toUpperCase(),
    lowercase: (text) => text.toLowerCase(),
    capitalize: (text) => text[0].toUpperCase() + text.slice(1),
  };
  const deadline = performance.now() + 1000;

  // A web font may draw any letter as any other, whatever its name. Escapes could spell that name in two ways.
  const plain = (family) => family.toLowerCase().toUpperCase().replace(/["'\s]/g, "");
  const webFonts = new Set([...document.fonts].map((face) => plain(face.family)));
  const isOdd = (name) => /[\\,]/.test(name);
  if ([...webFonts].some(isOdd)) return "";

  const sheet = Object.assign(document.createElementNS("http://www.w3.org/1999/xhtml", "canvas"), { width, height });
  const pen = sheet.getContext("2d", { willReadFrequently: true });
  const { clientWidth, scrollWidth } = document.scrollingElement ?? document.documentElement;
  const scale = [clientWidth, scrollWidth].includes(width) ? 1 : width / innerWidth;
  const isWholePage = height / scale > innerHeight + 1;
  const [x, y] = isWholePage ? [scrollX, scrollY] : [0, 0];
  const isInView = (box) =>
    box.width && box.right > -x && box.bottom > -y && box.left + x < width / scale && box.top + y < height / scale;
  pen.scale(scale, scale);

  const [words, range] = [[], document.createRange()];
  const draw = (node, element) => {
    range.selectNodeContents(node);
    if (!isInView(range.getBoundingClientRect())) return;
    const style = getComputedStyle(element);
    const isBoxless = style.display === "contents";
    if (!isBoxless && !element.checkVisibility({ opacityProperty: true, visibilityProperty: true })) return;
    const families = style.fontFamily.split(",").filter((name) => !isOdd(name) && !webFonts.has(plain(name)));
    pen.lang = element.closest("[lang]")?.lang || "inherit";
    pen.font = `${style.fontStyle} ${style.fontWeight} ${style.fontSize} ${families.join() || "serif"}`;
    pen.letterSpacing = style.letterSpacing === "normal" ? "0px" : style.letterSpacing;
    const ascent = pen.measureText("").fontBoundingBoxAscent;
    for (const { 0: piece, index } of node.data.matchAll(PIECE)) {
      if (performance.now() > deadline) return;
      range.setStart(node, index);
      range.setEnd(node, index + piece.length);
      const box = range.getBoundingClientRect();
      if (!isInView(box)) continue;
      const text = CASES[style.textTransform]?.(piece) ?? piece;
      const [left, top] = [box.left + x, Math.round(box.top + y)];
      pen.fillText(text, left, top + ascent);
      const [baseline, ...sides] = [top + ascent, left, top, left + box.width, top + box.height].map((at) =>
        Math.round(at * scale),
      );
      words.push([text, sides, baseline]);
    }
  };
  // Most of a long page lies below the view. What reaches into it from there is left to OCR.
  const mayHoldWords = (element) => {
    const box = element.getBoundingClientRect();
    if (box.height) return box.top + y < height / scale;
    return element.checkVisibility() || getComputedStyle(element).display === "contents";
  };
  const walk = (parent) => {
    for (let node = parent.firstChild; node && performance.now() < deadline; node = node.nextSibling) {
      if (node.nodeType === Node.TEXT_NODE && /\S/.test(node.data)) draw(node, node.parentElement ?? parent.host);
      else if (node.nodeType === Node.ELEMENT_NODE && mayHoldWords(node)) {
        if (node.shadowRoot) walk(node.shadowRoot);
        walk(node);
      }
    }
  };
  walk(document);

  // Each inked pixel, as its distance from the last and its strength. A PNG would take longer than all the rest.
  const pixels = new Uint32Array(pen.getImageData(0, 0, width, height).data.buffer);
  let [count, last] = [0, 0];
  for (let at = 0; at < pixels.length; at++) {
    if (!pixels[at] && at - last < 0xff) continue;
    pixels[count++] = ((at - last) << 8) | (pixels[at] >>> 24);
    last = at;
  }
  return JSON.stringify({ words, ink: new Uint8Array(new Uint16Array(pixels.subarray(0, count)).buffer).toBase64() });
}
