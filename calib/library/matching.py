"""The library's calls that apply a rule, and list what matches."""

from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from calib.calibration.overlap import Overlap, list_pairs, overlap_of
from calib.collection import listings
from calib.collection.lookups import is_many, look_up, without_accepted
from calib.collection.resolution import Resolved, RuleChoice
from calib.core.deferred import pd
from calib.core.listing import Listing
from calib.core.media.kinds import Kind, kind_named
from calib.core.paths import PathLike, absolute
from calib.core.recipes.inputs import Input
from calib.core.rules.config import Config
from calib.io.user_tables import UserTable
from calib.library.options import AcceptedPairs, RuleOptions
from calib.library.signatures import spelled_out

if TYPE_CHECKING:  # the widgets are slow to load, and most commands need none
    from calib.library import Library


@spelled_out
def pairs(
    self: "Library", *, accept: AcceptedPairs = None, **rule: Unpack[RuleOptions]
) -> "pd.DataFrame":
    """List every matching pair of files, the most alike first.

    A config that was measured between two folders lists the pairs between them. The table's
    `attrs["overlap"]` then has the summary of `overlap`.

    An outdated config gives a warning. One that the labels have refuted raises `RefutedRule`,
    unless it was named with `config`.

    Parameters
    ----------
    {options}

    Examples
    --------
    >>> list(lib.pairs(th=6, kind="image").columns)
    ['a', 'b', 'distance', 'exact']
    """
    return pairs_listing(self, accept, rule).to_frame()


def pairs_listing(library: "Library", accept: AcceptedPairs, rule: RuleOptions) -> Listing:
    """The rows of `pairs`."""
    resolved = checked_rules(library, rule)
    return list_pairs(library._current.last.whole.catalog, resolved, accept)


@spelled_out
def overlap(self: "Library", **rule: Unpack[RuleOptions]) -> Overlap:
    """Count the files of the second folder of `between` that have a match in the first.

    Parameters
    ----------
    {options}

    Examples
    --------
    >>> overlap = lib.between("originals", "copies").overlap(th=10, kind="image")
    >>> 0 < overlap.matched < overlap.files
    True
    """
    resolved = checked_rules(self, rule)
    return overlap_of(self._current.last.whole.catalog, resolved)


@spelled_out
def components(self: "Library", **rule: Unpack[RuleOptions]) -> "pd.DataFrame":
    """List every file with the number of its connected `group`, as for `GroupKFold`.

    Files share a number if a chain of matches leads from one to the other. It goes by all the
    pairs, whatever `between` says. The rows are those of `files`.

    Parameters
    ----------
    {options}

    Examples
    --------
    >>> lib.components(th=6).path.equals(lib.files().path)
    True
    """
    resolved = checked_rules(self, rule, whole=True)
    return listings.components(self._current.last.whole.catalog, resolved.rules)


@spelled_out
def lookup(
    self: "Library",
    file: Input | list[Input],
    *,
    accept: AcceptedPairs = None,
    **rule: Unpack[RuleOptions],
) -> "pd.DataFrame":
    """List the library's files that match one more file, closest first. It is not added.

    It searches the whole library, whatever `between` says, with all that any process has added.
    Any thread may call it. The file's own kind decides what is searched, so `kind` only says whose
    `cutoff` or hashes are meant. For a kind that the library lacks it raises `NotApplicable`,
    unless the library is empty or files are being added to it.

    A bare hash is a picture's. A list of hashes is one video's frames if `kind` is "video" or
    the library has no pictures with such hashes, and else so many pictures. Under the direction
    "newer", whatever is not a file on disk counts as the newest.

    Parameters
    ----------
    file
        Anything that `Config.matches` takes, or a list of such. For a list, the column `query`
        has each one that is a path or a string, and for any other its place in the list.
    {options}

    Examples
    --------
    >>> lib.lookup("cat.jpg", th=6).path[0]
    'originals/cat-1.jpg'
    """
    return lookup_listing(self, file, accept, rule).to_frame()


def lookup_listing(
    library: "Library", file: Input | list[Input], accept: AcceptedPairs, rule: RuleOptions
) -> Listing:
    """The rows of `lookup`."""
    version = library._current.labels.version()
    view = library._search.view(version.revision)
    choice = rule_choice(rule)
    is_list = is_many(file, view, kind_named(choice.kind) if choice.kind else None)
    queries: Any = file if is_list else [file]
    rule_for = partial(library._served.rule, choice, view=view, version=version)
    found = look_up(library._search, view, queries, rule_for)
    if accept is not None:
        catalog = library._current.finished().whole.catalog
        found = without_accepted(found, catalog, queries, UserTable.of(accept))
    return found if is_list else found.without("query")


@spelled_out
def explain(self: "Library", a: PathLike, b: PathLike, **rule: Unpack[RuleOptions]) -> str:
    """Say in words why two files match, or why they do not.

    Parameters
    ----------
    a
        A picture or a video. A relative path is sought here first, and then under `root`.
    b
        The other file, likewise.
    {options}

    Examples
    --------
    >>> lib.explain("cat.jpg", "originals/cat-1.jpg", th=6)
    'They match by th=6: they are byte-identical.'
    """
    rules = checked_rules(self, rule).rules
    files = (absolute(path) if absolute(path).exists() else self.root / path for path in (a, b))
    return Config.of(rules.values()).explain(*files)


def rule_choice(rule: RuleOptions) -> RuleChoice:
    """The choice that a call's keywords make."""
    return RuleChoice(
        th=rule.get("th"),
        cutoff=rule.get("cutoff"),
        config=rule.get("config"),
        kind=rule.get("kind"),
        direction=rule.get("direction"),
    )


def checked_rules(
    library: "Library",
    rule: RuleOptions,
    only: Kind | None = None,
    *,
    whole: bool = False,
    or_identical: bool = False,
) -> Resolved:
    """The rules that a call's keywords name. An outdated one warns, and a refuted one raises.

    `RuleChoice.resolve` explains the other options.
    """
    snapshot = library._current.finished()
    resolved = rule_choice(rule).resolve(
        snapshot, library.config_path, only, whole=whole, or_identical=or_identical
    )
    return library._validator.checked(resolved)
