"""Seeded pages that mix ways of hiding and showing text. The generator does not know which text ends up visible."""

import random
import re
from dataclasses import dataclass

HIDING = [
    "display:none",
    "visibility:hidden",
    "visibility:collapse",
    "content-visibility:hidden",
    "opacity:0",
    "opacity:.01",
    "filter:opacity(0)",
    "font-size:0",
    "font:0/0 a",
    "font-size:calc(1em - 1em)",
    "color:transparent",
    "color:rgb(0 0 0/1%)",
    "color:#fff",
    "color:hsl(0 0% 99%)",
    "color:oklch(1 0 0)",
    "color:#123;background:#123",
    "background:currentColor",
    "background:#000",
    "-webkit-text-fill-color:transparent",
    "transform:scale(0)",
    "scale:0 1",
    "transform:rotateX(90deg)",
    "transform:rotateY(180deg);backface-visibility:hidden",
    "height:0;overflow:hidden",
    "max-height:0;overflow:clip",
    "width:0;overflow:hidden",
    "max-width:0;overflow:auto",
    "contain:strict",
    "line-height:0;overflow:hidden",
    "position:absolute;width:1px;height:1px;overflow:hidden",
    "position:absolute;clip:rect(0,0,0,0)",
    "clip:rect(0,0,0,0)",
    "clip-path:inset(50%)",
    "clip-path:circle(0)",
    "mask:linear-gradient(#0000,#0000)",
    "position:absolute;left:-9999px",
    "position:absolute;top:-9999px",
    "position:relative;left:-200vw",
    "position:fixed;top:110%",
    "position:fixed;left:100%",
    "position:absolute;right:200%",
    "left:-9999px",
    "margin-left:-9999px",
    "transform:translateX(-9999px)",
    "translate:0 -9999px",
    "translate:-100%",
    "text-indent:-9999px",
    "text-indent:100%;white-space:nowrap;overflow:hidden",
    "animation:vanish 1ms forwards",
    "display:grid;grid-template-rows:0fr",
    "color:#fff;background:url(/white.svg)",
    "color:#fff;background:url(/missing.png)",
    "background:url(/black.svg)",
    "mask:url(/missing.png)",
    "-webkit-text-stroke:8px #fff",
    "outline:90px solid #fff;outline-offset:-90px",
    "box-shadow:inset 0 0 0 99px #000",
    "text-decoration:line-through 3em #fff",
    "mask:linear-gradient(#000,#000) 100% 100%/2px 2px no-repeat",
    "mask:linear-gradient(#000,#000) exclude,linear-gradient(#000,#000)",
    "padding-bottom:80px;mask:linear-gradient(#0000 70%,#000)",
    "padding:0 600px 200px 0;clip-path:polygon(100% 40%,100% 100%,40% 100%)",
    "padding-right:600px;color:#fff;background:radial-gradient(circle at 100% 50%,#000,#fff 90px)",
]
SHOWING = [
    "display:block",
    "visibility:visible",
    "opacity:1",
    "opacity:.6",
    "font-size:16px",
    "font-size:1rem",
    "font-size:150%",
    "color:#000",
    "color:#c00",
    "color:initial",
    "color:inherit",
    "background:#fff",
    "background:#246",
    "background:#246;color:#fff",
    "background:rgb(0 0 0/50%)",
    "background:linear-gradient(#000,#448)",
    "text-shadow:1px 1px #f0f",
    "-webkit-text-stroke:1px #080",
    "background:linear-gradient(red,blue);background-clip:text",
    "filter:invert(1)",
    "box-shadow:inset 0 0 0 99px #333",
    "min-height:30px",
    "min-width:400px",
    "height:auto",
    "overflow:visible",
    "padding:20px",
    "padding-bottom:30px",
    "padding-left:60px",
    "position:static",
    "position:relative",
    "position:absolute",
    "position:fixed",
    "position:relative;left:9999px",
    "margin-left:9999px",
    "text-indent:0",
    "text-align:right",
    "text-align:center",
    "transform:none",
    "transform:scale(1.2)",
    "transform:rotate(3deg)",
    "animation:appear 1ms forwards",
    "all:revert",
    "display:contents",
    "display:inline",
    "display:inline-block",
    "display:flex",
    "display:flex;flex-direction:column",
    "display:grid",
    "display:table",
    "display:table-cell",
    "flex:1",
    "float:left",
    "float:right",
    "overflow:hidden",
    "direction:rtl",
    "width:500px",
    "width:50%;margin:auto",
    "box-sizing:border-box",
    "white-space:nowrap",
    "zoom:1.5",
    "margin-left:-150px",
    "position:relative;top:-30px",
    "justify-content:flex-end",
    "border:8px solid #999",
    "color:#fff;background:url(/black.svg)",
    "background:url(/white.svg)",
    "outline:8px solid #999",
    "box-shadow:0 0 0 8px #999",
    "rotate:180deg",
    "transform:skewX(20deg)",
    "padding:30px;border-radius:40px;overflow:hidden",
    "mask:linear-gradient(#000,#000a)",
    "clip-path:polygon(0 0,100% 0,100% 100%,0 100%)",
    "color:#fff;background:linear-gradient(30deg,#000,#448)",
]
# In these, S is the element's selector and D its declarations. Some apply, and some only look as if they did.
RULES = [
    "S{D}",
    "S{D}",
    "body S{D}",
    ":where(S){D}",
    "S:not(:hover){D}",
    "S:hover{D}",
    "@media (min-width:900px){S{D}}",
    "@media print{S{D}}",
    "@media (width<600px){S{D}}",
    "@supports (display:grid){S{D}}",
    "@supports not (display:grid){S{D}}",
    "@layer a{S{D}}",
    "@layer b{S{D}}",
    "body{& S{D}}",
    "@scope (body){S{D}}",
    "S:has(*){D}",
    "S:first-child{D}",
    "S,:-moz-any(a){D}",
    "S>*{D}",
]
_COVER = "<i style='position:absolute;inset:-2px;background:#fff;{}'></i>".format
# Turned, shaped and translucent. Some hide the text, and some only have bounds that do.
_COVERS = [
    _COVER("inset:-2px -30px;transform:skewX(30deg)"),
    _COVER("transform:rotateY(180deg)"),
    _COVER("clip-path:circle(90%)"),
    _COVER("clip-path:polygon(0 0,100% 0,100% 100%,99% 100%,99% 1px,0 1px)"),
    _COVER("mask:linear-gradient(#000,#000)"),
    _COVER("mask:linear-gradient(90deg,#0000 90%,#000)"),
    _COVER("opacity:.8") * 3,
    _COVER("opacity:.2") * 3,
]
# Around the text that stands at the dollar sign.
MARKUP = [
    "<div hidden>$</div>",
    "<dialog>$</dialog>",
    "<div popover>$</div>",
    "<font color=white>$</font>",
    "<video>$</video>",
    "<table bgcolor=black><tr><td>$</td></tr></table>",
    "<a href=#>$</a>",
    "<button>$</button>",
    "<mark>$</mark>",
    "a<br>$",
    "<div><template shadowrootmode=open><slot></slot></template>$</div>",
    "<div><template shadowrootmode=closed>a</template>$</div>",
    "<div style='position:relative'><i style='position:absolute;inset:0;background:#222'></i>"
    "<div style='position:relative'>$</div></div>",
    "<div style='position:relative'>$<i style='position:absolute;inset:-2px;background:#fff'></i></div>",
    "<div style='position:relative'>$<i style='position:absolute;inset:-2px;background:url(/white.svg)'></i></div>",
    "<div style='position:relative'>$"
    "<i style='position:absolute;inset:-2px;box-shadow:inset 0 0 0 99px #fff'></i></div>",
    *(f"<div style='position:relative'>${covers}</div>" for covers in _COVERS),
    "<div style='rotate:12deg;height:20px;overflow:hidden'><div style='padding-top:40px'>$</div></div>",
]
# Each dollar sign stands for a text with a number of its own.
CONTENT = [
    *["$"] * 12,
    "<div style='height:20px;overflow:hidden;white-space:pre'>$\n\n\n$</div>",
    "<div style='width:300px;overflow:hidden;white-space:nowrap;text-overflow:ellipsis'>$ $</div>",
    "<img src=/red.svg width=60 height=40 alt='$'>",
    "<a href=# aria-label='$, while old kettles whistle for nobody after midnight'>Shop</a>",
]
_SQUARE = "<svg xmlns='http://www.w3.org/2000/svg' width='9' height='9'><path d='M0 0h9v9h-9' fill='{}'/></svg>"
PICTURES = {f"/{color}.svg": _SQUARE.format(color) for color in ("white", "black", "red")}
BREAKAGE = "Array.prototype.flatMap = String.prototype.trim = () => { throw 1 }"
DIGITS = "02345789"  # Fonts kern a pair of ones, and the oracle swaps a six for a one.
KEYFRAMES = "@keyframes vanish{to{opacity:0}}@keyframes appear{to{opacity:1;visibility:visible}}"


@dataclass
class Generated:
    html: str
    sheet: str  # to be served beside the page, as sheet.css
    numbers: list[str]


def generate(seed, *, scripts=False, rows=5):
    return _Generator(seed, scripts).page(rows)


class _Generator:
    def __init__(self, seed, scripts):
        self.random = random.Random(seed)
        self.scripts = scripts
        self.embedded, self.linked, self.script, self.numbers = [], [], [], []
        self.elements = 0

    def page(self, rows):
        body = "\n".join(f"<div class=row>{self.element(self.random.randint(1, 3))}</div>" for _ in range(rows))
        doctype = self.random.choice(["<!doctype html>"] * 7 + [""])
        style = "\n".join([KEYFRAMES, ".row{min-height:130px}", *self.embedded])
        if self.script and self.random.random() < 0.3:
            self.script.append(BREAKAGE)
        script = f"<script>{';'.join(self.script)}</script>" if self.script else ""
        head = f"{doctype}<html><title>Page</title><link rel=stylesheet href=sheet.css><style>{style}</style>"
        return Generated(f"{head}\n<body>{body}{script}", "\n".join(self.linked), self.numbers)

    def element(self, depth):
        self.elements += 1
        name, inline = f"e{self.elements}", []
        for _ in range(self.random.choice([1, 1, 2, 2, 3])):
            self.declare(name, inline)
        content = self.element(depth - 1) if depth > 1 else re.sub(r"\$", self.text, self.random.choice(CONTENT))
        if self.random.random() < 0.12:
            content = self.random.choice(MARKUP).replace("$", content)
        tag = self.random.choice(["div", "div", "div", "section", "span"])
        return f'<{tag} id={name} class={name} style="{";".join(inline)}">{content}</{tag}>'

    def declare(self, name, inline):
        choose, chance = self.random.choice, self.random.random
        declarations = choose(HIDING if chance() < 0.33 else SHOWING).split(";")
        if chance() < 0.1:
            key, _, value = declarations[0].partition(":")
            declarations[0] = f"{key}:var(--{name}-{key})"
            self.embedded.append(f":root{{--{name}-{key}:{value}}}")
        text = ";".join(declaration + "!important" * (chance() < 0.05) for declaration in declarations)
        if self.scripts and chance() < 0.15:
            self.script.append(f'document.getElementById("{name}").style.cssText += ";{text}"')
        elif chance() < 0.4:
            inline.append(text)
        else:
            rule = choose(RULES).replace("S", choose(".#") + name).replace("{D}", f"{{{text}}}")
            choose([self.embedded, self.linked]).append(rule)

    def text(self, _):
        """Too many words to be the name of a link or an icon."""
        number = "".join(self.random.choices(DIGITS, k=7))
        self.numbers.append(number)
        return f"{number} we see a {number} heron go by in {number} the fog {number}"
