"""Loads OpenCV when it is first needed, so that a plain rule runs without it."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from calib.errors import CalibError


@cache
def opencv() -> Any:
    try:
        import cv2
    except ModuleNotFoundError as error:  # as in a service that was installed for a plain rule
        raise CalibError(
            "A verified rule needs OpenCV, which is not installed. "
            "Run `pip install opencv-python-headless`."
        ) from error
    return cv2


@contextmanager
def opencv_in_one_thread() -> Iterator[None]:
    """Rests OpenCV's threads, which spin between calls, while the caller's own take the cores."""
    cv2 = opencv()
    threads = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        cv2.setNumThreads(threads)
