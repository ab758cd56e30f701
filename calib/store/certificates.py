"""The store's certificates and their top-ups. None is ever deleted."""

import json
import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.rules.config import Config, parse_config
from calib.core.rules.rule import Rule
from calib.stats.draws import Inventory
from calib.stats.over_time import Addition, RankedPairs
from calib.store.database import Database
from calib.store.samples import touch_labels


@dataclass(frozen=True, eq=False)
class Certificate:
    """A dated statement on a rule's `matches` and `links`. `config` has that rule, as JSON.

    It is about the pairs of the kind and limit that `scope` names, among the files whose digest is
    `library`. A top-up has a `parent`, and its `additions` to that one's matches and links. Any
    other was issued with so many `false_answers` among its ranked pairs. `number` is 0 until it is
    stored.
    """

    scope: str
    config: str
    library: str
    matches: RankedPairs
    links: RankedPairs
    time: datetime
    parent: int | None = None
    additions: Sequence[Addition] = ()
    false_answers: int = 0
    number: int = 0

    @property
    def rule(self) -> Rule:
        """The rule, with the evidence that it was first certified with."""
        return rule_from(self.config)

    @property
    def precision(self) -> float:
        """Its target."""
        assert self.rule.evidence.target_value is not None
        return self.rule.evidence.target_value

    @property
    def similar_is_same(self) -> bool:
        return bool(self.rule.evidence.similar_is_same)


class Covered(NamedTuple):
    """The items that a certificate is about, and a code for each of its links."""

    items: Inventory
    links: NDArray[np.uint64]


def config_text(rule: Rule) -> str:
    """A rule as the store keeps it: in the format of a config, which every later calib reads."""
    return Config.of([rule]).to_json()


@lru_cache
def rule_from(text: str) -> Rule:
    [rule] = parse_config(json.loads(text)).rules.values()
    return rule


def now() -> datetime:
    return datetime.now(UTC)


def read_certificates(database: Database, *, superseded: bool = True) -> list[Certificate]:
    """All of them, the oldest first. The top-ups that are `superseded` can be left out."""
    query = (
        "SELECT * FROM certificates "
        "WHERE ? OR parent IS NULL OR id IN (SELECT certificate FROM covered) ORDER BY id"
    )
    with database.reading() as connection:
        connection.row_factory = sqlite3.Row
        rows = connection.execute(query, (superseded,)).fetchall()
    return [
        Certificate(
            scope=row["scope"],
            config=row["config"],
            library=row["library"],
            matches=_ranked_from(json.loads(row["matches"])),
            links=_ranked_from(json.loads(row["links"])),
            time=datetime.fromisoformat(row["time"]),
            parent=row["parent"],
            additions=[
                Addition(**fields | {"new": _ranked_from(fields["new"])})
                for fields in json.loads(row["additions"])
            ],
            false_answers=row["false_answers"],
            number=row["id"],
        )
        for row in rows
    ]


def read_covered(database: Database, certificate: Certificate) -> Covered | None:
    """None if later certificates have taken its place."""
    query = "SELECT keys, checksums, links FROM covered WHERE certificate = ?"
    with database.reading() as connection:
        row = connection.execute(query, (certificate.number,)).fetchone()
    if row is None:
        return None
    keys, checksums, links = row
    items = Inventory(np.frombuffer(keys, "<u8"), np.frombuffer(checksums, "<u4"))
    return Covered(items, np.frombuffer(links, "<u8"))


def save_certificate(
    database: Database, certificate: Certificate, covered: Covered, *, superseded: list[int]
) -> None:
    """Stores a certificate. Those that it has `superseded` lose their long lists of files."""
    additions = [each._asdict() | {"new": _fields_of(each.new)} for each in certificate.additions]
    row = {
        "scope": certificate.scope,
        "config": certificate.config,
        "library": certificate.library,
        "matches": json.dumps(_fields_of(certificate.matches)),
        "links": json.dumps(_fields_of(certificate.links)),
        "time": certificate.time.isoformat(),
        "parent": certificate.parent,
        "additions": json.dumps(additions),
        "false_answers": certificate.false_answers,
    }
    arrays = covered.items.keys.astype("<u8"), covered.items.checksums.astype("<u4")
    blobs = [array.tobytes() for array in (*arrays, covered.links.astype("<u8"))]
    insert = f"INSERT INTO certificates ({', '.join(row)}) VALUES (:{', :'.join(row)})"
    with database.writing() as connection:
        number = connection.execute(insert, row).lastrowid
        connection.executemany("DELETE FROM covered WHERE certificate = ?", zip(superseded))
        connection.execute("INSERT INTO covered VALUES (?, ?, ?, ?)", (number, *blobs))
        touch_labels(connection)


def _fields_of(ranked: RankedPairs) -> dict[str, Any]:
    pairs = [[first.hex(), second.hex()] for first, second in ranked.pairs]
    return vars(ranked) | {"pairs": pairs}


def _ranked_from(fields: dict[str, Any]) -> RankedPairs:
    pairs = [(bytes.fromhex(first), bytes.fromhex(second)) for first, second in fields["pairs"]]
    return RankedPairs(fields["size"], pairs, ranks=fields["ranks"], depth=fields["depth"])
