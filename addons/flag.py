"""Flags injections in place. Run it with `mitmdump -s addons/flag.py`."""

from plainview.proxy.stock import StockAddon

addons = [StockAddon("flag")]
