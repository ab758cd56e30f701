"""The widget that pages through groups of suspected duplicates, and records what to keep."""

import math
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from pathlib import Path

from calib.calibration.status.validator import Standing
from calib.cleanup.choices.carrying import in_force
from calib.cleanup.choices.lapses import count_cleaned_up, lapsed
from calib.cleanup.choices.listing import groups_table
from calib.cleanup.choices.marking import chosen_in, is_reviewed
from calib.cleanup.choices.removals import Removals
from calib.cleanup.choices.reviewing import Reviewer, Seen
from calib.cleanup.files.disk import freed
from calib.cleanup.grouping import Grouping
from calib.cleanup.groups.group import Group, Member
from calib.collection.snapshot import Snapshots
from calib.core.paths import write_text
from calib.io.csv_files import to_csv
from calib.store.choices import Choice, Choices, read_choices
from calib.store.workspace import mark_as_output
from calib.text.commands import command
from calib.text.wording import bytes_text, count_of, printable
from calib.ui.gallery import Json
from calib.ui.widget import Widget

PAGE = 10
# A page opens without the groups that take longer than this to compare, and fills them in.
_PATIENCE_SECONDS = 0.1
_UNSEEN = (
    "Accept passed over the files whose pictures have not been on the screen. Wait for them or "
    "scroll to them, and accept again."
)


class Review(Widget):
    """Pages through the groups. Each command gives the page as the store then has it.

    `at` is the place to show: a `filter`, and a `page` from 1 or the key of a `group`. An action
    takes its group as `page` gave it, with the numbers of the files that were `shown`.
    """

    def __init__(
        self,
        current: Snapshots,
        regroup: Callable[[bool], tuple[Grouping, Standing]],
        table: Path,
    ) -> None:
        self._database = current.database
        self._table = table
        self._reviewer = Reviewer(current.database, regroup)
        self._reviewed_before: Container[bytes] = ()
        actions = self.mark, self.act, self.set_apart, self.accept_page, self.accept_identical
        places = self.start, self.page, self.next_unreviewed
        others = self.undo, self.export, self.is_stale, self.refresh
        super().__init__("review", [*places, *actions, *others], current)

    def is_stale(self) -> bool:
        return self._reviewer.is_stale()

    def refresh(self) -> bool:
        self._reviewer.refresh()
        return True

    def start(self, name: str = "all") -> Json:
        """Give the page with one filter's first group that is still to review."""
        self._reviewer.announce()
        choices = self._choices()
        self._reviewed_before = {key for key, marks in choices.items() if is_reviewed(marks)}
        return self.next_unreviewed({"filter": name, "page": 1}, None)

    def page(self, at: Json) -> Json:
        """Give what the browser shows at that place."""
        reviewer = self._reviewer
        stored = read_choices(self._database)
        choices = in_force(reviewer.grouping.groups, stored)
        self.gallery.follow(reviewer.grouping.examiner.snapshot)
        listed = self._filtered(at["filter"])
        keys = [group.key.hex() for group in listed]
        pages = max(math.ceil(len(listed) / PAGE), 1)
        wanted = keys.index(at["group"]) // PAGE + 1 if at.get("group") in keys else at["page"]
        number = min(max(wanted, 1), pages)
        start = (number - 1) * PAGE
        shown = reviewer.examination.wait(
            listed[start : start + PAGE], at.get("wait", _PATIENCE_SECONDS)
        )
        groups = reviewer.examination.groups
        examiner = reviewer.grouping.examiner
        numbers = {group.key: n for n, group in enumerate(groups, start=1)}
        removals = Removals(examiner.snapshot.catalog, groups, choices, examiner.cache)
        return {
            "filter": at["filter"],
            "page": number,
            "pages": pages,
            "group": at.get("group"),
            "summary": _summary(groups),
            "library": self.library,
            "about": _about(),
            "listing": _listing(),
            "comparing": sum(not group.examined for group in groups),
            "identical": len(reviewer.untouched_identical(stored)),
            "standing": reviewer.standing.summary,
            "certified": len(reviewer.standing.certified) == len(reviewer.grouping.rules),
            "notices": [*reviewer.standing.notices, *lapsed(reviewer.grouping, stored, choices)],
            "tally": _tally(
                groups, choices, removals, cleaned_up=count_cleaned_up(reviewer.grouping, stored)
            ),
            "undo": printable(reviewer.undoable),
            "groups": [
                self._group(group, numbers[group.key], choices=choices, removals=removals)
                for group in shown
            ],
        }

    def next_unreviewed(self, at: Json, after: str | None) -> Json:
        """Go to the next group that is still to review, round to the start. With none, stay."""
        choices = self._choices()
        listed = self._filtered(at["filter"])
        keys = [group.key.hex() for group in listed]
        start = keys.index(after) + 1 if after in keys else 0
        in_turn = listed[start:] + listed[:start]
        unreviewed = (group for group in in_turn if not is_reviewed(choices.get(group.key)))
        return self.page(at | {"group": _first_key(unreviewed)})

    def mark(self, at: Json, group: Json, file: int, choice: Choice) -> Json:
        self._reviewer.mark(self._seen(group), self.gallery.path(file), choice)
        return self.page(at)

    def act(self, at: Json, group: Json, action: str) -> Json:
        """Act on a whole group. If `at` says "onward", move on once that has settled it."""
        reviewer = self._reviewer
        seen = self._seen(group)
        acts = {"accept": reviewer.accept, "keep_all": reviewer.keep_all, "clear": reviewer.clear}
        acts[action](seen)
        finished = is_reviewed(self._choices().get(seen.key))
        if action == "accept" and not finished:
            return self.page(at) | {"done": _UNSEEN}
        if at.get("onward") and finished:
            return self.next_unreviewed(at, group["key"])
        return self.page(at)

    def set_apart(self, at: Json, group: Json, file: int, other: int | None = None) -> Json:
        path = self.gallery.path(file)
        self._reviewer.set_apart(
            self._seen(group), path, None if other is None else self.gallery.path(other)
        )
        return self.page(at) | {"done": printable(f"{path} is labelled as not a duplicate.")}

    def accept_page(self, at: Json, groups: Sequence[Json]) -> Json:
        count = self._reviewer.accept_shown(list(map(self._seen, groups)))
        page = self.page(at)
        members = (member for group in page["groups"] for member in group["members"])
        left = sum(member["role"] == "spare" and not member["choice"] for member in members)
        done = _marked(count)
        if left:
            uncertified = "" if page["certified"] else ", or need a certified rule"
            done += f" Left, since they were not on the screen{uncertified}: {left:,}."
        return page | {"done": done}

    def accept_identical(self, at: Json) -> Json:
        count = self._reviewer.accept_identical()
        return self.page(at) | {"done": _marked(count)}

    def undo(self, at: Json) -> Json:
        text = self._reviewer.undoable
        restored = self._reviewer.undo()
        key = _first_key(group for group in self._filtered(at["filter"]) if group.key in restored)
        return self.page(at | {"group": key}) | {"done": printable(f"Undid “{text}”.")}

    def export(self) -> str:
        """Write the groups with their choices as a table, and say so.

        A choice counts only for the very group that was reviewed, if that is still there.
        """
        reviewer = self._reviewer
        grouping = reviewer.current_grouping() if self.is_stale() else reviewer.grouping
        groups = [reviewer.examination.get(group.key) or group for group in grouping.groups]
        mark_as_output(self._table.parent)
        table = groups_table(grouping, groups, read_choices(self._database))
        text = to_csv(list(table.columns), table.rows())
        return printable(f"Wrote {write_text(self._table, text)}")

    def __repr__(self) -> str:
        return f"<Review: {_summary(self._reviewer.examination.groups)}>"

    def _choices(self) -> Choices:
        return in_force(self._reviewer.grouping.groups, read_choices(self._database))

    def _filtered(self, name: str) -> list[Group]:
        """The groups that pass a filter.

        A group that is reviewed stays under "unreviewed" until a filter is chosen again.
        """
        tests: dict[str, Callable[[Group], bool]] = {
            "all": lambda group: True,
            "identical": lambda group: group.identical,
            "spare": lambda group: any(member.spare for member in group.members),
            "versions": lambda group: (
                group.examined and not all(member.spare for member in group.members[1:])
            ),
            "unreviewed": lambda group: group.key not in self._reviewed_before,
        }
        return list(filter(tests[name], self._reviewer.examination.groups))

    def _seen(self, group: Json) -> Seen:
        """What the person saw of a group when they acted on it."""
        members = {self.gallery.path(member["file"]): member for member in group["members"]}
        return Seen(
            bytes.fromhex(group["key"]),
            {path: member["choice"] for path, member in members.items()},
            [path for path, member in members.items() if member["role"] == "spare"],
            set(map(self.gallery.path, group.get("shown", ()))),
        )

    def _group(self, group: Group, number: int, *, choices: Choices, removals: Removals) -> Json:
        chosen = chosen_in(group, choices.get(group.key))
        return {
            "key": group.key.hex(),
            "number": number,
            "size": _sizes([group]),
            "members": [
                self._member(group, member, chosen=chosen, removals=removals)
                for member in group.members
            ],
        }

    def _member(
        self, group: Group, member: Member, *, chosen: Mapping[str, object], removals: Removals
    ) -> Json:
        path = member.file.path
        return {
            "file": self.gallery.number(path),
            "name": printable(path),
            "facts": str(member.facts),
            "role": _role(member) if group.examined else "comparing",
            "reason": printable(member.reason) if group.examined else "",
            "evidence": group.evidence(member),
            "exact": member.exact,
            "choice": chosen[path],
            "held": printable(removals.check(path).held) if path in removals.marked else "",
        }


def _first_key(groups: Iterable[Group]) -> str | None:
    return next((group.key.hex() for group in groups), None)


def _role(member: Member) -> str:
    if member.tie is None:
        return "suggested"
    return "spare" if member.spare else "version"


def _about() -> str:
    return (
        "A spare file has nothing that the suggested copy lacks. Accept marks the spare files for "
        "removal, and keeps the rest. calib only records your choices, and never removes a file."
    )


def _listing() -> str:
    return f"Once you are done, {command('choices')} checks the marked files again and lists them."


def _summary(groups: Sequence[Group]) -> str:
    if not groups:
        return "No suspected duplicates"
    return f"{count_of(len(groups), 'group')} · {_sizes(groups)}"


def _sizes(groups: Sequence[Group]) -> str:
    text = f"{sum(len(group.members) for group in groups):,} files"
    if size := sum(group.size for group in groups):
        text += f" · {bytes_text(size)}"
    if spare := sum(group.spare for group in groups):
        text += f", of which {bytes_text(spare)} spare"
    return text


def _tally(
    groups: Sequence[Group], choices: Choices, removals: Removals, *, cleaned_up: int
) -> str:
    """The line that says how far the review has come."""
    touched = [group for group in groups if group.key in choices]
    members = (member for group in touched for member in group.members)
    going = [member for member in members if member.file.path in removals.marked]
    size = sum(freed(member.disk for member in going if member.disk))
    size += sum(member.facts.size or 0 for member in going if not member.disk)
    reviewed = sum(is_reviewed(choices[group.key]) for group in touched)
    marked = f"{len(going):,} marked to remove"
    if size:
        marked += f" ({bytes_text(size)})"
    gone = f" · {count_of(cleaned_up, 'more group')} cleaned up" if cleaned_up else ""
    return f"{reviewed:,} of {len(groups):,} reviewed · {marked}{gone}"


def _marked(count: int) -> str:
    return f"Marked {count_of(count, 'spare file')} for removal."
