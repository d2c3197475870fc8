"""Find the distilled corpus that makes the best non-autoregressive student."""

import os

import lazy_loader

# OpenMP reads this when torch loads. With its default, waiting threads spin for so long that
# training runs tens of times slower once another program wants a core.
os.environ.setdefault("GOMP_SPINCOUNT", "3000")

# The names are in __init__.pyi. Loading them on use keeps torch out of `report` and `--help`.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
