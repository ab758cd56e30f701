"""The hash functions. Each returns the bytes that its hex spelling shows."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

_REC_709 = np.array([0.2126, 0.7152, 0.0722])
# The first eight rows of the unnormalised 32-point DCT-II.
_DCT = np.cos(np.pi / 32 * np.outer(np.arange(8), np.arange(32) + 0.5))


def phash(image: Image.Image) -> bytes:
    """63 low-frequency DCT terms against their median; bits 0–31 first, then bits 32–62."""
    small = image.resize((32, 32), Image.Resampling.LANCZOS).convert("RGB")
    grey = np.asarray(small) @ _REC_709
    # Symmetric pictures have terms of exactly zero; rounding keeps float noise out of their bits.
    terms = (_DCT @ grey @ _DCT.T).ravel()[1:].round(6)
    bits = terms >= np.median(terms)
    return _pack(bits[:32]) + _pack(bits[32:])


def dhash(image: Image.Image, *, size: int) -> bytes:
    """One bit for each pair of neighbours in a row: is the left one brighter?"""
    grey = np.asarray(image.convert("L").resize((size + 1, size), Image.Resampling.BICUBIC))
    return _pack(grey[:, :-1] > grey[:, 1:])


def ahash(image: Image.Image) -> bytes:
    """One bit for each of 8×8 pixels: is it above the mean?"""
    grey = np.asarray(image.convert("L").resize((8, 8), Image.Resampling.BICUBIC))
    return _pack(grey > grey.mean())


def _pack(bits: NDArray[np.bool_]) -> bytes:
    """A big-endian number whose least significant bit is the first one."""
    return np.packbits(bits.ravel(), bitorder="little").tobytes()[::-1]
