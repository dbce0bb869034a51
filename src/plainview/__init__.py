"""Show an AI browsing agent what a person would see, and let it do only what its owner granted.

The names in `__init__.pyi` are the public API. Each is imported on first use, so that the command starts quickly.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
