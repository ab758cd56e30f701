"""Find the right perceptual-hash threshold for a photo or video library, and how sure you can be.

Start with `calib.scan`, and call `label`, `tune` and `export` on the `Library` that it gives.
"""

import lazy_loader

# Names load on first use, so that `calib --help`, scan workers and production code start quickly.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name != "open"]  # `import *` must not hide Python's own
