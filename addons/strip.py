"""Withholds text that a person would not see. Run it with `mitmdump -s addons/strip.py`."""

from plainview.proxy.stock import StockAddon

addons = [StockAddon("strip")]
