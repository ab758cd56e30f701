"""Reports what is wrong with a user's file, naming the first few problems."""

from collections.abc import Sequence
from pathlib import Path

from calib.errors import BadInput

NOT_UTF8 = 'is not UTF-8 (save the table as "CSV UTF-8")'
NOTHING_IMPORTED = "Nothing was imported; correct the file and try again."
_PROBLEMS_SHOWN = 5


def refuse_if_any(file: Path, problems: Sequence[str], remedy: str) -> None:
    """Raise `BadInput` if the file has any problems."""
    if problems:
        raise BadInput(f"{file} cannot be used: {summarise(problems)}. {remedy}")


def summarise(problems: Sequence[str]) -> str:
    """Join the first few problems, and count the rest."""
    shown = "; ".join(problems[:_PROBLEMS_SHOWN])
    hidden = len(problems) - _PROBLEMS_SHOWN
    return f"{shown}; and {hidden:,} more" if hidden > 0 else shown
