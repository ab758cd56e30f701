"""Checks that removing the marked files would lose nothing that a person meant to keep."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from calib.cleanup.choices.marking import chosen_in
from calib.cleanup.files.belongings import UNSHARED_ATTRIBUTES, has_copy
from calib.cleanup.files.companions import relatives_of
from calib.cleanup.files.disk import OnDisk, content_now, look_at
from calib.cleanup.groups.group import Group
from calib.core.media.opening import reading
from calib.core.recipes.files import content_of
from calib.errors import UnreadableFile
from calib.store.cache import Cache
from calib.store.catalog import Catalog
from calib.store.choices import Choices
from calib.store.file_table import File


class Removal(NamedTuple):
    """A marked file. `held` says why it must stay, and `along` has the sidecars that go with it.

    `gone` says that it is no longer there itself.
    """

    disk: OnDisk
    kept: Path
    held: str = ""
    along: tuple[Path, ...] = ()
    gone: bool = False


class Removals:
    """The files of `groups` that are marked for removal, each checked when it is first asked for.

    If `thorough`, files are read in full. Otherwise their sizes and dates speak for them.
    """

    def __init__(
        self,
        catalog: Catalog,
        groups: Sequence[Group],
        choices: Choices,
        digests: Cache,
        *,
        thorough: bool = False,
    ) -> None:
        self._catalog = catalog
        self._choices = choices
        self._digests = digests
        self._thorough = thorough
        self.marked = {
            path: group
            for group in groups
            if group.key in choices
            for path, choice in chosen_in(group, choices[group.key]).items()
            if choice == "remove"
        }
        self._alone = cache(self._check_alone)
        self._staying = cache(self._look_at_staying)

    def check(self, path: str) -> Removal:
        """Checks a marked file. It goes only if the pictures and videos that belong with it do."""
        removal, halves = self._alone(path)
        for half in halves:
            if not self._goes(half):
                return removal._replace(held=f"it belongs with {half}, which stays", along=())
        # A sidecar that also describes a file which stays must stay.
        along = [
            sidecar
            for sidecar in removal.along
            if all(map(self._goes, self._in_library(path, relatives_of(sidecar).companions)))
        ]
        return removal._replace(along=tuple(along))

    def _goes(self, path: str) -> bool:
        return path in self.marked and not self._alone(path)[0].held

    def _check_alone(self, path: str) -> tuple[Removal, list[str]]:
        """Checks a file by itself. Unless it is held back, it also names the halves of its shot."""
        group = self.marked[path]
        disk = self._look_at(group, self._catalog.file_at(path))
        staying = self._staying(group)
        removal = Removal(disk, kept=next(iter(staying.values())).path)
        if disk.problem:
            return removal._replace(held=disk.problem, gone=not disk.path.exists()), []
        for name, kept in staying.items():
            if kept.problem:
                doubt = f"its kept copy {name} is in doubt: {kept.problem}"
                return removal._replace(held=doubt), []
            if kept.needs(disk):
                return removal._replace(held=f"its kept copy {name} only leads to it"), []

        if disk.attributes.difference(*(kept.attributes for kept in staying.values())):
            return removal._replace(held=f"it {UNSHARED_ATTRIBUTES}"), []
        theirs = {other for kept in staying.values() for other in (kept.path, *kept.companions)}
        unshared = [other for other in disk.companions if other not in theirs]
        halves = list(self._in_library(path, unshared))
        half_names = {Path(half).name for half in halves}
        along = [other for other in unshared if other.name not in half_names]
        for other in along:
            if not has_copy(other, theirs, self._digests):
                return removal._replace(held=f"it belongs with {other.name}, which has no copy"), []
        return removal._replace(along=tuple(along)), halves

    def _look_at_staying(self, group: Group) -> dict[str, OnDisk]:
        """The files that stay, the kept ones first. Any may be the one that stands for the rest."""
        chosen = chosen_in(group, self._choices[group.key])
        files = [member.file for member in group.members if chosen[member.file.path] != "remove"]
        files.sort(key=lambda file: chosen[file.path] != "keep")
        return {file.path: self._look_at(group, file) for file in files}

    def _look_at(self, group: Group, file: File) -> OnDisk:
        """The file on its disk, with a `problem` unless it still holds what was chosen."""
        disk = look_at(self._catalog, file)
        if disk.problem:
            return disk
        stamp = self._choices[group.key].stamps.get(file.path)
        if not stamp:
            return disk._replace(problem="it must be chosen again")
        try:
            if self._content(file) == stamp:
                return disk
        except UnreadableFile as error:
            return disk._replace(problem=error.reason)
        since = "it was chosen" if self._catalog.settings.imported else "the scan"
        return disk._replace(problem=f"it has changed since {since}")

    def _content(self, file: File) -> str:
        if not self._thorough:
            return content_now(self._catalog, file)
        with reading(self._catalog.settings.root / file.path) as opened:
            return content_of(opened).hex()

    def _in_library(self, beside: str, others: Sequence[Path]) -> Iterator[str]:
        """The library's own paths for those of a file's neighbours that it compares."""
        folder = beside.removesuffix(Path(beside).name)
        return filter(self._catalog.compares, (folder + other.name for other in others))
