"""Says what an export wrote, where, and what it replaced."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from calib.core.media.kinds import NOUNS, Kind
from calib.core.rules.rule import Rule


class Written(NamedTuple):
    """What saving a config did.

    `wrote` and `replaced` are sentences. `replaced` is empty if no other rule was lost.
    """

    path: Path
    wrote: str
    replaced: str

    @classmethod
    def of(cls, path: Path, before: Mapping[Kind, Rule], new: Mapping[Kind, Rule]) -> "Written":
        """Describes the writing of the `new` rules to a file that had those `before`."""
        wrote = f"Wrote {', and '.join(rule.standing for rule in new.values())}, to {path}."
        replaced = []
        for kind, old in before.items():
            if kind not in new:
                wrote += f" It keeps its rule for {NOUNS[kind]}."
            elif (old.digest, old.certified) == (new[kind].digest, new[kind].certified):
                wrote += f" It had this rule for {NOUNS[kind]} already."
            else:
                replaced.append(f"The new rule for {NOUNS[kind]} replaced {old.standing}.")
        return cls(path, wrote, " ".join(replaced))
