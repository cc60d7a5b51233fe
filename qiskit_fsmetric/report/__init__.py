"""What each transpiler stage did: the data, its storage, the verdict and its display."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
