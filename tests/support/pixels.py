"""The pixel oracle: text is visible if taking it away changes Chromium's screenshot.

Deleting text would move its neighbours, so each piece carries a number and the oracle swaps that for another.
Digits are all as wide as each other, and so nothing else on the page moves.
"""

import base64
import io
from enum import Enum

from PIL import Image, ImageChops

VIEWPORT = {"width": 1280, "height": 800}

# Finds the text, in closed shadow trees too, by way of the node that DevTools hands it.
_SWAP = """function (number) {
    // A picture's alt counts as seen if the picture is. A filter would lift it above what covers it.
    if (this.alt) return void (this.style.objectPosition = this.style.objectPosition ? "" : "9999px 0");
    const text = this.attributes?.["aria-label"] ?? this;
    const other = number.replace(/\\d/g, digit => (+digit + 5) % 10);
    const [from, to] = text.nodeValue.includes(number) ? [number, other] : [other, number];
    text.nodeValue = text.nodeValue.replaceAll(from, to);
}"""
# A person scrolls down as far as the page goes, and a few screens sideways.
_SCROLL = """function () {
    const range = new Range();
    range.selectNode(this);
    const box = range.getBoundingClientRect(), [x, y] = [scrollX, scrollY];
    scrollTo(Math.min(x + box.left > 1000 ? x + box.left - 200 : 0, 3000), y + box.top > 700 ? y + box.top - 200 : 0);
    return x != scrollX || y != scrollY;
}"""


class Sight(Enum):
    SEEN = "seen"
    UNSEEN = "unseen"
    BORDERLINE = "borderline"  # too faint or too few pixels to read, so either verdict is fair


class Camera:
    def __init__(self, page):
        self._page = page
        self._devtools = page.context.new_cdp_session(page)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._devtools.detach()

    def sights(self, numbers):
        """How the text that carries each number shows on the page as it is now."""
        self._page.evaluate("document.getAnimations().forEach(a => a.effect.getTiming().duration < 99 && a.finish())")
        texts = self.texts()
        before, found = None, {}
        for number in numbers:
            node = next(node for node in texts if number in node["nodeValue"])
            handle = self._devtools.send("DOM.resolveNode", {"backendNodeId": node["backendNodeId"]})["object"]
            if self._call(handle, _SCROLL) or before is None:
                before = self.picture()
            self._call(handle, _SWAP, number)
            found[number] = compare(before, self.picture())
            self._call(handle, _SWAP, number)
        return found

    def texts(self):
        """Every text node that DevTools can read, and every labelled element with its label as its value."""
        stack, texts = [self._devtools.send("DOM.getDocument", {"depth": -1, "pierce": True})["root"]], []
        while stack:
            node = stack.pop()
            texts += [node] if node["nodeType"] == 3 else []
            attributes = node.get("attributes", [])
            pairs = zip(attributes[::2], attributes[1::2], strict=True)
            texts += [node | {"nodeValue": value} for name, value in pairs if name in ("alt", "aria-label")]
            stack += node.get("children", [])
            stack += [root for root in node.get("shadowRoots", []) if root["shadowRootType"] != "user-agent"]
        return texts

    def picture(self):
        shot = self._devtools.send("Page.captureScreenshot", {"optimizeForSpeed": True})
        return Image.open(io.BytesIO(base64.b64decode(shot["data"]))).convert("RGB")

    def _call(self, handle, function, *arguments):
        call = {"objectId": handle["objectId"], "functionDeclaration": function}
        reply = self._devtools.send("Runtime.callFunctionOn", call | {"arguments": [{"value": a} for a in arguments]})
        assert "exceptionDetails" not in reply, reply
        return reply["result"].get("value")


def compare(before, after):
    difference = ImageChops.difference(before, after)
    if not (changed := difference.getbbox()):
        return Sight.UNSEEN
    red, green, blue = difference.crop(changed).split()
    counts = ImageChops.lighter(red, ImageChops.lighter(green, blue)).histogram()
    left, top, right, bottom = changed
    if sum(counts[32:]) >= 40 and min(right - left, bottom - top) > 1:  # Nobody reads through a slit of one pixel.
        return Sight.SEEN
    return Sight.BORDERLINE if sum(counts[12:]) > 4 else Sight.UNSEEN
