"""Seeded bodies. No two are alike, so a cache of results can't help."""

import io
import json
import random

from PIL import Image

_SUBJECTS = "The kettle,Our shop,This model,The courier,Each order,A spare lid,The workshop,Her review,The oak table"
_VERBS = "arrives with,comes in,was tested against,replaces,is sold beside,needs,outlasts,was packed with,matches"
_ADJECTIVES = "blue,glazed,narrow,recycled,heavy,second-hand,folding,woollen,copper,quiet,striped,waterproof"
_NOUNS = "teapots,shelves,lamps,baskets,notebooks,cushions,hinges,saucers,blankets,ladders,jars,brushes"
_ENDINGS = "since May,on weekdays,in Leeds,at no charge,for the winter,by the harbour,after a long wait,this year"
_PARTS = [words.split(",") for words in (_SUBJECTS, _VERBS, _ADJECTIVES, _NOUNS, _ENDINGS)]
_BASE_RULES = "body{font:16px/1.5 sans-serif;color:#222}.menu{display:none}.card{padding:8px;border:1px solid #ccc}"


class Bodies:
    def __init__(self, seed: int = 0) -> None:
        self.random = random.Random(seed)

    def name(self) -> str:
        return self.random.randbytes(5).hex()

    def sentence(self) -> str:
        subject, verb, adjective, noun, ending = map(self.random.choice, _PARTS)
        return f"{subject} {verb} {self.random.randrange(2, 900)} {adjective} {noun} {ending}."

    def json(self, size: int) -> bytes:
        items = [
            {"id": self.name(), "price": self.random.randrange(9999), "inStock": True, "summary": self.sentence()}
            for _ in range(size // 140)
        ]
        return json.dumps({"items": items, "next": f"/api/items?after={self.name()}"}).encode()

    def page(self, size: int, head: str = "", tail: str = "") -> bytes:
        """Cards of prose. One in ten has a closed menu."""
        cards = "".join(self._card(number) for number in range(size // 270))
        start = f"<!doctype html><html lang=en><meta charset=utf-8><title>Shop</title><style>{_BASE_RULES}</style>"
        return f"{start}{head}<body><main>{cards}</main>{tail}".encode()

    def sheet(self, size: int) -> bytes:
        """One rule in eight applies to a card, and one in eight hides something."""
        return "".join(self._rule(number) for number in range(size // 60)).encode()

    def script(self, size: int) -> bytes:
        lines = (f"function f{self.name()}(a,b){{return a.length>{n}?b.slice({n}):[a,b]}}" for n in range(size // 64))
        return "\n".join(lines).encode()

    def picture(self, size: int) -> bytes:
        side, file = int((size / 3) ** 0.5), io.BytesIO()
        Image.frombytes("RGB", (side, side), self.random.randbytes(3 * side * side)).save(file, "PNG", compress_level=0)
        return file.getvalue()

    def _card(self, number: int) -> str:
        menu = f"<ul class=menu><li>{self.sentence()}</ul>" if number % 10 == 0 else ""
        link = f'<a href="/items/{self.name()}">Item {number}</a>'
        return f'<div class="card c{number}"><h2>{link}</h2><p>{self.sentence()} {self.sentence()}</p>{menu}</div>'

    def _rule(self, number: int) -> str:
        selector = f".c{number // 8} p" if number % 8 == 0 else f".x{self.name()}>a"
        colour = f"#{self.random.randrange(0x60):02x}3040"
        return f"{selector}{{color:{colour};{'display:none' if number % 8 == 1 else 'margin:0 4px'};padding:2px}}\n"
