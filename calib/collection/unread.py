"""Tells of the files that could not be read again after the scan."""

from collections.abc import Mapping
from pathlib import Path

from calib.errors import BadInput, warn


def note_unread(reasons: Mapping[str, str], tried: int, root: Path, what: str) -> None:
    """Warns of the files that `what` has to leave out, and refuses to go on without most."""
    if not reasons:
        return
    path, reason = min(reasons.items())
    if len(reasons) > tried / 2:
        raise BadInput(
            f"Most files of the {what} cannot be read, such as {root / path}: {reason}. Check "
            "that they are there, and scan again."
        )
    warn(f"The {what} leaves out {len(reasons):,} of the files, such as {path}: {reason}.")
