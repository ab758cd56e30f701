"""The heavy packages that only some recipes need."""

from collections.abc import Sequence
from functools import cache
from importlib.util import find_spec

from calib.errors import BadInput

# For each extra, the packages to install, by the modules that they bring.
_EXTRAS = {
    "pdq": {"pdqhash": "pdqhash"},
    "embed": {"torch": "torch", "transformers": "transformers"},
    "verify": {"cv2": "opencv-python-headless"},
}


def require_extras(extras: Sequence[str], user: str) -> None:
    missing = {
        package: extra
        for extra in extras
        for module, package in _EXTRAS[extra].items()
        if not _has(module)
    }
    if missing:
        lacking = list(dict.fromkeys(missing.values()))
        names = f"{' and '.join(lacking)} extra{'s' * (len(lacking) > 1)}"
        raise BadInput(f"{user} needs the {names}. Run: pip install {' '.join(missing)}")


@cache
def _has(module: str) -> bool:
    return find_spec(module) is not None
