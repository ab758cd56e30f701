"""What a file has beside its bytes, and whether another file has that too."""

from collections.abc import Container, Iterable
from pathlib import Path

from calib.cleanup.files.companions import is_half
from calib.cleanup.files.disk import OnDisk, attributes_of, digest_of
from calib.core.store_signature import is_store
from calib.store.cache import Cache

UNSHARED_ATTRIBUTES = "has tags, stars or other attributes that the kept file lacks"
_MOST_NAMES = 3


def count_belongings(disk: OnDisk, group: Container[Path]) -> tuple[int, int, int]:
    """Counts a file's companions and attributes, its namesakes, and its siblings.

    The more it has, the better it is to keep. The halves of one shot agree in the first figure. A
    namesake in its own `group` is only another copy, here and below.
    """
    attributes = len(disk.attributes) + sum(map(len, map(attributes_of, disk.companions)))
    namesakes = sum(path not in group for path in disk.namesakes)
    return len(disk.companions) + attributes, namesakes, disk.siblings


def left_behind(
    going: OnDisk, kept: OnDisk, *, exact: bool, group: Container[Path], cache: Cache
) -> list[str]:
    """Says what would be lost or cut loose if one file went. `exact` is for equal bytes."""
    theirs = [*kept.companions, *kept.namesakes]
    unshared = [path for path in going.companions if path not in kept.companions]
    unshared += [path for path in going.namesakes if path not in group and path not in theirs]
    # One half of a Live Photo is spare only if the other is, and that takes both being identical.
    lacking = [
        path
        for path in unshared
        if (is_half(path) and not exact) or not has_copy(path, theirs, cache)
    ]
    reasons = [f"belongs with {names_text(lacking)}"] if lacking else []
    return reasons if going.attributes <= kept.attributes else [*reasons, UNSHARED_ATTRIBUTES]


def has_copy(path: Path, others: Iterable[Path], cache: Cache) -> bool:
    """Whether one of the `others` is a separate file with its ending, bytes and attributes."""
    return any(_is_copy(other, path, cache) for other in others)


def names_text(paths: list[Path]) -> str:
    """The first few of the files' names, and how many more there are."""
    names = ", ".join(path.name for path in paths[:_MOST_NAMES])
    more = len(paths) - _MOST_NAMES
    return f"{names} and {more:,} more" if more > 0 else names


def _is_copy(copy: Path, path: Path, cache: Cache) -> bool:
    try:
        if copy.is_symlink() or not (copy.is_file() and path.is_file()):
            return False
        return (
            copy.suffix.casefold() == path.suffix.casefold()
            and copy.resolve() != path.resolve()
            and copy.stat().st_size == path.stat().st_size
            and attributes_of(path) <= attributes_of(copy)
            and not (is_store(copy) or is_store(path))  # reading one would drop its locks
            and digest_of(copy, cache) == digest_of(path, cache)
        )
    except OSError:
        return False
