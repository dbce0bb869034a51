"""Everything that `plainview proxy` does. Run it with `mitmdump -s addons/all.py`."""

from plainview.proxy.stock import StockAddon

addons = [StockAddon("strip", "flag", "block")]
