"""The library's calls that group its duplicates, and record which of them to keep."""

from functools import partial
from typing import TYPE_CHECKING, Unpack

from calib.calibration.status.validator import Standing
from calib.cleanup.groups.reference import Folders
from calib.collection import listings
from calib.collection.resolution import RuleChoice
from calib.core.deferred import pd
from calib.core.listing import Listing
from calib.errors import warn
from calib.library.matching import checked_rules, rule_choice
from calib.library.options import Prefer, RuleOptions, ShowProgress
from calib.library.signatures import spelled_out
from calib.store.choices import read_choices

if TYPE_CHECKING:  # a call loads what only it needs, so that commands start sooner
    from calib.cleanup.grouping import Grouping
    from calib.library import Library
    from calib.ui.review import Review


@spelled_out
def groups(
    self: "Library",
    *,
    prefer: Prefer = None,
    progress: ShowProgress = True,
    **rule: Unpack[RuleOptions],
) -> "pd.DataFrame":
    """List the groups of suspected duplicates, with a row for each file.

    A group's first file is its representative, and is `suggested`. Another is `spare` only if
    the representative holds all that it has. The first call reads the files, so it takes
    longer. Until there is a threshold, the groups are of byte-identical files.

    Parameters
    ----------
    {options}

    Examples
    --------
    >>> groups = lib.groups(th=0, kind="image", progress=False)
    >>> groups[groups.suggested].group.is_unique
    True
    """
    return groups_listing(self, prefer, rule, progress=progress).to_frame()


def groups_listing(
    library: "Library", prefer: Prefer, rule: RuleOptions, *, progress: bool = True
) -> Listing:
    """The rows of `groups`."""
    from calib.cleanup.choices.carrying import in_force
    from calib.cleanup.choices.lapses import lapsed
    from calib.cleanup.choices.listing import groups_table
    from calib.cleanup.grouping import Grouping
    from calib.cleanup.groups.building import group_rules

    resolved = checked_rules(library, rule, or_identical=True)
    grouping = Grouping.of(library._current, group_rules(resolved), prefer)
    stored = read_choices(library._database)
    for notice in lapsed(grouping, stored, in_force(grouping.groups, stored)):
        warn(notice)
    return groups_table(grouping, grouping.examined(progress=progress), stored)


@spelled_out
def review(self: "Library", *, prefer: Prefer = None, **rule: Unpack[RuleOptions]) -> "Review":
    """Return the widget that goes through `groups`, and records what to keep and remove.

    Parameters
    ----------
    {options}

    Examples
    --------
    >>> widget = lib.review(th=0, kind="image")
    """
    from calib.ui.review import Review

    regroup = partial(_regroup, self, rule_choice(rule), prefer)
    return Review(self._current, regroup, self.reports / "choices.csv")


@spelled_out
def choices(
    self: "Library",
    *,
    accept: str | None = None,
    prefer: Folders = None,
    progress: ShowProgress = True,
    **rule: Unpack[RuleOptions],
) -> "pd.DataFrame":
    """List the files that a person marked for removal in `review`, with absolute paths.

    A file is held back, with a warning, unless it and its kept copies are there with their
    scanned bytes. The groups are those that the review last showed, unless you name a rule.
    The column `spare` is false for a file that has something which no kept file has.

    Parameters
    ----------
    accept
        "spare" first marks every spare file that is still undecided, and "identical" only the
        byte-identical ones. The groups are then the exported config's, if there is one and you
        name no rule. In a group that no certificate covers, "spare" too marks only
        byte-identical files.
    prefer
        A reference folder, or a list of them. `accept` marks none of its files.
    {options}

    Examples
    --------
    >>> list(lib.choices().columns)
    ['path', 'kept', 'bytes', 'reason', 'spare']
    """
    from calib.cleanup.choices.listing import Row, list_removals
    from calib.cleanup.choices.reviewing import Reviewer

    accepting = accept is not None
    if not accepting and not read_choices(self._database):
        return listings.table_of([], *Row._fields)
    grouping, standing = _chosen_grouping(self, rule_choice(rule), prefer, accepting=accepting)
    if accept is not None:
        reviewer = Reviewer(self._database, lambda _strict: (grouping, standing))
        reviewer.accept_all(accept, progress=progress)
    rows = list_removals(grouping, read_choices(self._database), progress=progress)
    return listings.table_of(rows, *Row._fields)


def _chosen_grouping(
    library: "Library", choice: RuleChoice, prefer: Folders, *, accepting: bool
) -> "tuple[Grouping, Standing]":
    """The groups that `choices` is about. Only for `accepting` is their rule's standing checked."""
    from calib.cleanup.choices.listing import last_rules
    from calib.cleanup.grouping import Grouping
    from calib.cleanup.groups.building import group_rules

    snapshot = library._current.finished()
    by_config = choice.is_given or (accepting and library.config_path.exists())
    rules = None if by_config else last_rules(snapshot, choice.kind)
    if rules is None:
        if accepting:
            return _regroup(library, choice, prefer, strict=True)
        rules = group_rules(choice.resolve(snapshot, library.config_path, or_identical=True))
    return Grouping.of(library._current, rules, prefer), Standing()


def _regroup(
    library: "Library", choice: RuleChoice, prefer: Folders, strict: bool
) -> "tuple[Grouping, Standing]":
    """Group the library as it is now. If `strict`, a refuted rule raises unless it was named."""
    from calib.cleanup.grouping import Grouping
    from calib.cleanup.groups.building import group_rules

    resolved = choice.resolve(library._current.finished(), library.config_path, or_identical=True)
    standing = library._validator.standing(resolved if strict else resolved._replace(named=True))
    return Grouping.of(library._current, group_rules(resolved), prefer), standing
