"""The store's certificates and their top-ups. None is ever deleted."""

import json
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from calib.core.rules.config import Config, parse_config
from calib.core.rules.rule import Rule
from calib.stats.draws import Inventory
from calib.stats.over_time import RankedPairs
from calib.store.database import Database
from calib.store.samples import touch_labels


@dataclass(frozen=True, eq=False)
class Certificate:
    """A dated statement on a rule's `matches` and `links`. `config` has that rule, as JSON.

    It is about the pairs of the kind and limit that `scope` names, among the files whose digest is
    `library`. A top-up has the `parent` that it adds to. Any other was issued with so many
    `false_answers` among its ranked pairs. `number` is 0 until it is stored.
    """

    scope: str
    config: str
    library: str
    matches: RankedPairs
    links: RankedPairs
    time: datetime
    parent: int | None = None
    false_answers: int = 0
    number: int = 0

    @cached_property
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


def rule_from(text: str) -> Rule:
    [rule] = parse_config(json.loads(text)).rules.values()
    return rule


def now() -> datetime:
    return datetime.now(UTC)


def read_certificates(database: Database) -> list[Certificate]:
    """All of them, the oldest first."""
    query = (
        "SELECT id, scope, config, library, matches, links, time, parent, false_answers "
        "FROM certificates ORDER BY id"
    )
    with database.reading() as connection:
        rows = connection.execute(query).fetchall()
    return [
        Certificate(
            scope=scope,
            config=config,
            library=library,
            matches=_ranked_from(matches),
            links=_ranked_from(links),
            time=datetime.fromisoformat(time),
            parent=parent,
            false_answers=false_answers,
            number=number,
        )
        for number, scope, config, library, matches, links, time, parent, false_answers in rows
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
    row = {
        "scope": certificate.scope,
        "config": certificate.config,
        "library": certificate.library,
        "matches": _ranked_text(certificate.matches),
        "links": _ranked_text(certificate.links),
        "time": certificate.time.isoformat(),
        "parent": certificate.parent,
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


def _ranked_text(ranked: RankedPairs) -> str:
    pairs = [[first.hex(), second.hex()] for first, second in ranked.pairs]
    return json.dumps(asdict(ranked) | {"pairs": pairs})


def _ranked_from(text: str) -> RankedPairs:
    fields = json.loads(text)
    pairs = [(bytes.fromhex(first), bytes.fromhex(second)) for first, second in fields["pairs"]]
    return RankedPairs(**fields | {"pairs": pairs})
