"""A library's certificates, top-ups and spot checks over time, as a table and a plot."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from typing import NamedTuple

from calib.calibration.certificates.statement import Statement
from calib.calibration.status.validator import Validator
from calib.collection.snapshot import Snapshots
from calib.core.deferred import pd
from calib.core.media.kinds import KINDS, NOUNS, Kind
from calib.core.rules.rule import Rule
from calib.plots.over_time import Bound, bounds_over_time
from calib.plots.style import Axes, Panel, draw
from calib.store.certificates import now, read_certificates
from calib.store.spot_checks import read_spot_checks
from calib.text.commands import command
from calib.text.tables import Table, to_html
from calib.text.wording import count_of, percent_down

CERTIFIED, TOPPED_UP, TODAY = "certified", "topped up", "today"


class Event(NamedTuple):
    """One row of a history. `CertificateHistory.to_frame` explains the fields."""

    time: datetime
    kind: Kind
    rule: Rule
    event: str
    matches: int | None
    precision: float | None
    file_precision: float | None
    labels: int


@dataclass(frozen=True)
class CertificateHistory:
    """What has been shown of a library's rules, and when. `Library.certificates` gives it."""

    library: str
    events: Sequence[Event]
    margin: float

    @property
    def summary(self) -> str:
        """How many certificates and top-ups there are, in words."""
        names = [event.event for event in self.events]
        if CERTIFIED not in names:
            return f"There is no certificate yet. Each one that {command('export')} writes is kept."
        return (
            f"The library has had {count_of(names.count(CERTIFIED), 'certificate')} and "
            f"{count_of(names.count(TOPPED_UP), 'top-up')}. Each bound is about all the matches "
            "until its day, those that are gone included."
        )

    def to_frame(self) -> pd.DataFrame:
        """A row for each `event`, with its `time`, its `kind` of file and its `rule`.

        An event is "certified", "topped up", "top-up unfinished", "top-up fell short",
        "spot-checked" or "flagged". If the library has changed, a last row is "today". Its
        `matches` have at least the `precision`, and its links the `file_precision`, by so many
        `labels`. An event that shows no bound has NaN for those two.
        """
        frame = pd.DataFrame(self.events, columns=list(Event._fields))
        local_times = (event.time.astimezone() for event in self.events)
        frame["time"] = [time.isoformat(timespec="seconds") for time in local_times]
        frame["rule"] = [str(event.rule) for event in self.events]
        return frame.astype({"matches": "Int64", "precision": float, "file_precision": float})

    @property
    def table(self) -> Table:
        def cells(event: Event) -> list[str]:
            bounds = event.precision, event.file_precision
            return [
                f"{event.time.astimezone():%Y-%m-%d %H:%M}",
                f"{NOUNS[event.kind]}, {event.rule.setting}",
                event.event,
                "" if event.matches is None else f"{event.matches:,}",
                *("" if bound is None else percent_down(bound) for bound in bounds),
                f"{event.labels:,}",
            ]

        columns = [
            "When",
            "Rule",
            "Event",
            "Matches",
            "Pairs, at least",
            "Files, at least",
            "Labels",
        ]
        return Table("Certificates over time", columns, list(map(cells, self.events)), words=True)

    @property
    def panels(self) -> list[Panel]:
        """A panel for each kind that has had a certificate."""
        certified = {event.kind for event in self.events if event.event == CERTIFIED}
        return [partial(self._plot_kind, kind=kind) for kind in KINDS if kind in certified]

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the least precision over time, with the target and its margin.

        Parameters
        ----------
        ax
            The matplotlib Axes to draw the first kind of file on. The default is a new figure, with
            a panel for each kind.

        Examples
        --------
        >>> ax = lib.certificates().plot()
        """
        empty = partial(bounds_over_time, bounds=[], margin=self.margin, noun="files")
        return draw(self.panels or [empty], ax, self.library)

    def _plot_kind(self, ax: Axes, *, kind: Kind) -> Axes:
        bounds = [
            Bound(
                time=event.time.astimezone().replace(tzinfo=None),
                precision=min(event.precision, event.file_precision),
                target=event.rule.evidence.target_value or 0,
                matches=event.matches or 0,
                event=event.event,
            )
            for event in self.events
            if event.kind == kind
            and event.precision is not None
            and event.file_precision is not None
        ]
        return bounds_over_time(ax, bounds=bounds, margin=self.margin, noun=NOUNS[kind])

    def _repr_html_(self) -> str:
        return to_html(
            self.summary, library=self.library, tables=[self.table] if self.events else []
        )


def history_of(current: Snapshots, validator: Validator, *, margin: float) -> CertificateHistory:
    """All that the store has kept, and today's bound of each kind's last certified rule."""
    database = current.database
    answers = current.labels.answers()
    contents = current.finished().whole.catalog.items
    certificates = read_certificates(database)
    statements = (Statement(certificate, answers, contents) for certificate in certificates)
    events = [_certificate_event(statement, margin) for statement in statements]
    events += _spot_check_events(current)
    events.sort(key=lambda event: event.time)
    last_rules = {certificate.rule.kind: certificate.rule for certificate in certificates}
    for rule in last_rules.values():
        if coverage := validator.of(rule, margin=margin).coverage:
            matches, links = coverage.matches, coverage.links
            labels = len(coverage.statement.answered)
            bounds = matches.overall, links.overall
            events.append(
                Event(now(), rule.kind, rule, TODAY, matches.ever, *bounds, labels=labels)
            )
    return CertificateHistory(database.name, events, margin)


def _certificate_event(statement: Statement, margin: float) -> Event:
    certificate = statement.certificate
    event = Event(
        time=certificate.time,
        kind=certificate.rule.kind,
        rule=certificate.rule,
        event=CERTIFIED,
        matches=certificate.matches.size,
        precision=statement.precisions[0],
        file_precision=statement.precisions[1],
        labels=len(statement.answered),
    )
    if certificate.parent is None:
        return event
    if statement.holds(margin):
        return event._replace(event=TOPPED_UP)
    name = "top-up unfinished" if statement.question else "top-up fell short"
    return event._replace(event=name, precision=None, file_precision=None)


def _spot_check_events(current: Snapshots) -> Iterator[Event]:
    for check in read_spot_checks(current.database):
        yield Event(
            time=check.time,
            kind=check.rule.kind,
            rule=check.rule,
            event="flagged" if check.false_answers else "spot-checked",
            matches=None,
            precision=None,
            file_precision=None,
            labels=check.pairs,
        )
