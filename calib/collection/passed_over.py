"""Tells of the files that a scan does not read, in a line for each cause."""

from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath

from calib.core.media.exclusions import PassedOver
from calib.core.media.names import UNSUPPORTED_REASON
from calib.core.media.walk import ONLINE_ONLY, Listing
from calib.errors import tell, warn
from calib.text.commands import option
from calib.text.wording import count_of

# The reasons for a skipped file that these lines count, so that nobody lists them one by one.
COUNTED = UNSUPPORTED_REASON, ONLINE_ONLY

_MOST_NAMED = 8


def note_passed_over(found: Sequence[Listing], passed: PassedOver) -> None:
    skipped = [file for file in found if file.reason in COUNTED]
    if online := sum(file.reason == ONLINE_ONLY for file in skipped):
        warn(
            f"Passed over {count_of(online, 'online-only file')}. To fetch and compare them, scan "
            f"with {option('download', True)}."
        )
    if passed.placeholders:
        warn(
            f"Passed over {count_of(passed.placeholders, 'file')} that only iCloud has. To compare "
            "them, download them in the Finder first."
        )
    unsupported = [file for file in skipped if file.reason != ONLINE_ONLY]
    if counts := Counter(PurePosixPath(file.path).suffix.lower() for file in unsupported):
        tell(f"Not supported: {_commonest_extensions(counts)}.")
    if passed.extensions:
        tell(f"Passed over by their extension: {_commonest_extensions(passed.extensions)}.")


def _commonest_extensions(counts: Counter[str]) -> str:
    named = [
        f"{count:,} {name or 'without one'}" for name, count in counts.most_common(_MOST_NAMED)
    ]
    rest = sum(count for _, count in counts.most_common()[_MOST_NAMED:])
    if rest:
        named.append(f"and {rest:,} more")
    return ", ".join(named)
