"""The store's record of the spot checks that were finished."""

from datetime import datetime
from typing import NamedTuple

from calib.core.rules.rule import Rule
from calib.store.certificates import config_text, now, rule_from
from calib.store.database import Database
from calib.store.samples import touch_labels


class StoredSpotCheck(NamedTuple):
    """A trial of a `rule` on so many `pairs`, of the kind and limit that `scope` names."""

    time: datetime
    scope: str
    rule: Rule
    pairs: int
    false_answers: int


def read_spot_checks(database: Database) -> list[StoredSpotCheck]:
    """All of them, the oldest first."""
    query = "SELECT time, scope, config, pairs, false_answers FROM spot_checks ORDER BY id"
    with database.reading() as connection:
        rows = connection.execute(query).fetchall()
    return [
        StoredSpotCheck(datetime.fromisoformat(time), scope, rule_from(config), *counts)
        for time, scope, config, *counts in rows
    ]


def last_spot_check(database: Database, scope: str) -> StoredSpotCheck | None:
    in_scope = [check for check in read_spot_checks(database) if check.scope == scope]
    return in_scope[-1] if in_scope else None


def save_spot_check(
    database: Database, scope: str, rule: Rule, *, pairs: int, false_answers: int
) -> None:
    """Stores a trial, unless it repeats the last one."""
    last = last_spot_check(database, scope)
    if last and (last.rule, last.pairs, last.false_answers) == (rule, pairs, false_answers):
        return
    row = now().isoformat(), scope, config_text(rule), pairs, false_answers
    with database.writing() as connection:
        connection.execute("INSERT INTO spot_checks VALUES (NULL, ?, ?, ?, ?, ?)", row)
        touch_labels(connection)
