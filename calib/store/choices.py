"""What a person chose for the files of each group, and the rule that the review last used."""

import hashlib
import json
import os
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Set
from itertools import chain
from typing import Any, Literal, NamedTuple

from calib.store.database import Database

Choice = Literal["keep", "remove"]

# In place of a group's key, for a choice to keep whose group has given way to another.
OUTLIVED = b""


class Marks(NamedTuple):
    """One group's choices, by path. None is undecided, and `rule` is what made the group.

    `stamps` are the digests that the files had then. Without one, a file must be chosen again
    before any mark in its group can rest on it.
    """

    choices: Mapping[str, Choice | None]
    stamps: Mapping[str, str]
    rule: str

    @property
    def going(self) -> list[str]:
        """The files that are marked for removal."""
        return [path for path, choice in self.choices.items() if choice == "remove"]

    def rows(self, key: bytes) -> set["ChoiceRow"]:
        return {
            ChoiceRow(key, path, choice, stamp=self.stamps.get(path, ""), rule=self.rule)
            for path, choice in self.choices.items()
        }


class ChoiceRow(NamedTuple):
    """The choice for one file, as it is stored under the `key` of its group."""

    key: bytes
    path: str
    choice: Choice | None
    stamp: str
    rule: str


# By the key of the group. One that nobody has touched has none.
Choices = Mapping[bytes, Marks]


def read_choices(database: Database) -> Choices:
    with database.reading() as connection:
        return _marks(connection.execute("SELECT * FROM choices"))


def replace_choices(database: Database, before: Set[ChoiceRow], after: Set[ChoiceRow]) -> bool:
    """Replaces the rows of some files, and says whether it did.

    It changes nothing unless `before` is all that the store has for these files.
    """
    paths = [(path,) for path in {os.fsencode(row.path) for row in before | after}]
    with database.writing() as connection:
        found = (connection.execute("SELECT * FROM choices WHERE path = ?", path) for path in paths)
        rows = chain.from_iterable(found)
        if {ChoiceRow(key, os.fsdecode(path), *rest) for key, path, *rest in rows} != before:
            return False
        connection.executemany("DELETE FROM choices WHERE path = ?", paths)
        new = [(key, os.fsencode(path), *rest) for key, path, *rest in after]
        connection.executemany("INSERT INTO choices VALUES (?, ?, ?, ?, ?)", new)
    return True


def read_review_rules(database: Database) -> dict[str, dict[str, Any]]:
    """What the review last grouped each kind by, as `GroupRule.to_json` gave it."""
    with database.reading() as connection:
        rows = connection.execute("SELECT kind, rule FROM review_rules")
        return {kind: json.loads(rule) for kind, rule in rows}


def save_review_rules(database: Database, rules: Mapping[str, Mapping[str, Any]]) -> None:
    """Stores the rules of these kinds. It writes nothing if they are stored already."""
    stored = read_review_rules(database)
    if any(stored.get(kind) != rule for kind, rule in rules.items()):
        with database.writing() as connection:
            rows = [(kind, json.dumps(rule)) for kind, rule in rules.items()]
            connection.executemany("REPLACE INTO review_rules VALUES (?, ?)", rows)


def _marks(rows: Iterable[sqlite3.Row]) -> dict[bytes, Marks]:
    groups: dict[bytes, tuple[dict[str, Choice | None], dict[str, str], str]] = {}
    for key, path, choice, stamp, rule in rows:
        choices, stamps, _ = groups.setdefault(key, ({}, {}, rule))
        choices[os.fsdecode(path)] = choice
        if stamp:
            stamps[os.fsdecode(path)] = stamp
    return {key: Marks(*group) for key, group in groups.items()}


def group_key(members: Iterable[tuple[bytes, bytes]]) -> bytes:
    """The key of a group, from each member's path and content."""
    return hashlib.sha256(
        b"".join(sorted(path + b"\0" + content for path, content in members))
    ).digest()


def rename_choices(connection: sqlite3.Connection, new: Callable[[bytes], bytes]) -> None:
    """Gives the choices the `new` paths, while the files still have their old ones.

    A choice that had lapsed stays so.
    """
    groups = defaultdict(list)
    for key, *rest in connection.execute(
        "SELECT grouping, path, coalesce(content, x''), choice, stamp, rule "
        "FROM choices LEFT JOIN files USING (path)"
    ):
        groups[key].append(rest)
    connection.execute("DELETE FROM choices")
    for key, rows in groups.items():
        if key == group_key((path, content) for path, content, *_ in rows):
            key = group_key((new(path), content) for path, content, *_ in rows)
        renamed = [(key, new(path), *rest) for path, _, *rest in rows]
        connection.executemany("REPLACE INTO choices VALUES (?, ?, ?, ?, ?)", renamed)
