"""Refuses requests that the policy does not allow. Run it with `mitmdump -s addons/block.py`."""

from plainview.proxy.stock import StockAddon

addons = [StockAddon("block")]
