"""What a config says of how its rule was measured."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from enum import StrEnum
from typing import Any, cast, get_args, get_type_hints

from calib.core.between import Between
from calib.core.rules.target import Target, TargetKind

_DIGITS = 6


class Scope(StrEnum):
    """The pairs that the figures are about. Configs hold these values."""

    LIBRARY = "the whole library"
    BETWEEN = "the pairs between two folders"
    LABELLED = "these pairs, not the library"


@dataclass(frozen=True, eq=False)
class Evidence(Mapping[str, Any]):
    """Its fields are the keys of a config's table, and it also reads as a mapping of those.

    A field that is unknown is None. The sentences are for people, and nothing is read from them.
    """

    rule_digest: str | None = None  # of the rule that all this is about
    measured: str | None = None  # that rule in words
    summary: str | None = None
    target: str | None = None  # the next three in words
    target_kind: str | None = None
    target_value: float | None = None
    target_cutoff: float | None = None
    exact: bool | None = None
    confidence: float | None = None
    scope: Scope | None = None
    date: str | None = None
    pictures: int | None = None
    videos: int | None = None
    labels: int | None = None
    label_sources: str | None = None
    similar_is_same: bool | None = None
    radius: int | None = None
    decoders: str | None = None  # the recipe's signature
    library: str | None = None  # a digest of the files
    answers: str | None = None  # a digest of the labels
    left_out: int | None = None
    between: Between | None = None
    pairs: int | None = None
    precision: float | None = None
    precision_low: float | None = None
    precision_high: float | None = None
    recall: float | None = None
    recall_low: float | None = None
    recall_high: float | None = None
    caveat: str | None = None
    known_misses: int | None = None
    recall_scope: str | None = None
    file_precision: float | None = None
    file_precision_low: float | None = None
    file_precision_high: float | None = None
    spot_checked: int | None = None  # the matches that were tried, of another library's rule
    converted_from: str | None = None
    others: Mapping[str, Any] = field(default_factory=dict)  # keys that a user added

    @classmethod
    def of(cls, table: Mapping[str, Any]) -> "Evidence":
        """Reads the keys of a config. A value that does not fit its field is unknown."""
        if isinstance(table, Evidence):
            return table
        known = {key: _read(key, value) for key, value in table.items() if key in _READERS}
        others = {key: value for key, value in table.items() if key not in _READERS}
        return cls(**known, others=others)

    @property
    def aim(self) -> Target | None:
        """The target that the rule was recommended for, if it was."""
        if self.target_kind not in get_args(TargetKind) or self.target_value is None:
            return None
        return Target(
            kind=cast(TargetKind, self.target_kind),
            value=self.target_value,
            similar_is_same=bool(self.similar_is_same),
            cutoff=self.target_cutoff,
        )

    def to_dict(self) -> dict[str, Any]:
        """What is known, as TOML and JSON can hold it."""
        values = {name: getattr(self, name) for name in _READERS}
        values["scope"] = self.scope and self.scope.value
        values["between"] = self.between and self.between.names
        return {
            key: round(value, _DIGITS) if isinstance(value, float) else value
            for key, value in (values | dict(self.others)).items()
            if not (value is None or (isinstance(value, float) and not math.isfinite(value)))
        }

    def __getitem__(self, key: str) -> Any:
        return self.to_dict()[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self.to_dict())

    def __len__(self) -> int:
        return len(self.to_dict())

    def __repr__(self) -> str:
        return f"Evidence({self.to_dict()})"


def _read(key: str, value: object) -> Any:
    try:
        return None if value is None else _READERS[key](value)
    except (TypeError, ValueError, OverflowError):
        return None


def _finite(value: Any) -> float | None:
    return float(value) if math.isfinite(float(value)) else None


_BY_TYPE: dict[object, Callable[[Any], Any]] = {
    str | None: str,
    int | None: int,
    float | None: _finite,
    bool | None: lambda value: str(value).lower() == "true",
    Scope | None: lambda value: Scope(str(value).lower()),
    Between | None: Between.of,
}
_TYPES = get_type_hints(Evidence)
_READERS = {
    key.name: _BY_TYPE[_TYPES[key.name]] for key in fields(Evidence) if key.name != "others"
}
