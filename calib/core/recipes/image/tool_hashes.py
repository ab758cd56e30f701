"""Other tools' hashes, bit for bit. Each returns the bytes that the tool's own hex shows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

IMAGEHASH_FUNCTIONS = {
    "ahash": "average_hash",
    "dhash": "dhash",
    "phash": "phash",
    "whash": "whash",
}
IMAGEDEDUP_SIZES = {"ahash": (8, 8), "dhash": (9, 8), "phash": (32, 32)}


def imagehash(image: Image.Image, *, method: str, size: int) -> bytes:
    import imagehash as library

    return pack(getattr(library, IMAGEHASH_FUNCTIONS[method])(image, hash_size=size).hash)


def imagededup(image: Image.Image, *, method: str) -> bytes:
    """The hash of imagededup, which shrinks a picture in colour and then makes it grey.

    It is written out here, because the library needs torch.
    """
    if image.format in ("HEIF", "AVIF"):
        raise ValueError(f"imagededup does not read {image.format} files")
    colour = image if image.mode == "RGB" else image.convert("RGBA").convert("RGB")
    small = colour.resize(IMAGEDEDUP_SIZES[method], Image.Resampling.LANCZOS)
    grey = np.asarray(small.convert("L"))
    if method == "ahash":
        return pack(grey >= grey.mean())
    if method == "dhash":
        return pack(np.diff(grey.astype(int)) > 0)
    from scipy.fftpack import dct  # the bits of a symmetric picture follow its rounding

    terms = dct(dct(grey, axis=0), axis=1)[:8, :8].ravel()
    return pack(terms >= np.median(terms[1:]))


def pdq(image: Image.Image) -> bytes:
    import pdqhash

    return pack(pdqhash.compute(np.asarray(image.convert("RGB")))[0])


def pack(bits: NDArray[Any]) -> bytes:
    """A big-endian number whose most significant bit is the first one."""
    return np.packbits(np.pad(bits.ravel(), (-bits.size % 8, 0))).tobytes()
