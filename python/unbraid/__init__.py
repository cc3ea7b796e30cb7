"""Local ancestry painting (`unbraid.ancestry`) and sparse Bayesian ICA (`unbraid.ica`) for genomic data."""

import lazy_loader

__version__ = "0.2.0"

# Public names are listed in __init__.pyi and imported on first use, which keeps the command's start-up short.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
