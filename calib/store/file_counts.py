"""How many files a library has of each sort."""

import os
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass

from calib.core.media.kinds import KINDS, NOUNS, Kind
from calib.core.recipes.recipe import with_patches, without_folder
from calib.store.database import Database, Settings, read_settings
from calib.store.file_table import STATUSES, FileTable
from calib.store.stored_files import read_files
from calib.text.commands import audience
from calib.text.wording import count_of


@dataclass(frozen=True)
class FileCounts:
    """The number of files of each sort: their kind if they have a hash, and else their status."""

    settings: Settings
    files: Counter[str]
    items: dict[Kind, int]  # the different contents of each kind

    @property
    def hashed(self) -> int:
        return sum(self.files[kind] for kind in KINDS)

    @property
    def summary(self) -> str:
        items = self.items
        name = without_folder(self.settings.recipe) if audience().shared else self.settings.recipe
        recipe = with_patches(name, self.settings.patches)
        parts = {
            f"to compare with {recipe}": items["image"],
            f"to compare as video with {self.settings.video_recipe}": items["video"],
            "byte-identical to another": self.hashed - sum(items.values()),
            **{status: self.files[status] for status in ("flat", "skipped", "pending")},
        }
        listed = ", ".join(f"{count:,} {part}" for part, count in parts.items() if count)
        return f"{count_of(self.files.total(), 'file')} ({listed}).{self._remarks}"

    @property
    def brief(self) -> str:
        """The `summary` in plain words, without the recipes."""
        nouns = {kind: NOUNS[kind].removesuffix("s") for kind in KINDS if self.files[kind]}
        text = " and ".join(count_of(self.files[kind], noun) for kind, noun in nouns.items())
        if identical := self.hashed - sum(self.items.values()):
            copies = "is an exact copy" if identical == 1 else "are exact copies"
            text += f", of which {identical:,} {copies}"
        others = {"flat": "too plain to compare", "skipped": "skipped", "pending": "still to read"}
        parts = [text] + [
            f"{count_of(self.files[status], 'file')} {words}"
            for status, words in others.items()
            if self.files[status]
        ]
        return f"{'; '.join(filter(None, parts)) or 'No files'}.{self._remarks}"

    @property
    def _remarks(self) -> str:
        """The sentences on what it leaves out or lacks, each after a space."""
        is_shared = audience().shared
        text = ""
        if excluded := self.settings.selection.excluded:
            text += f" It leaves out {'some files' if is_shared else ', '.join(excluded)}."
        if between := self.settings.selection.between:
            text += f" It is limited to the pairs {between}."
        if max(self.items.values()) < 2 and not self.files["pending"]:
            text += " Calibrating takes two different pictures or videos: add more, and rescan."
        return text


def count_files(database: Database, table: FileTable | None = None) -> FileCounts:
    """Count the library's files. Give their `table` if it is at hand, to spare reading it."""
    with database.reading() as connection:
        settings = read_settings(connection)
        table = table or read_files(database, connection, settings)
    hashed = table.numbers["hashed"]
    sorts = {status: table.with_status(status) & ~hashed for status in STATUSES}
    sorts |= {kind: table.of_kind(kind) & hashed for kind in KINDS}
    files = Counter({sort: int(flags.sum()) for sort, flags in sorts.items()})
    items = {kind: int(sorts[kind][table.item_rows].sum()) for kind in KINDS}
    return FileCounts(settings, files, items)


def read_skipped(database: Database, *, but: Container[str]) -> list[tuple[str, str]]:
    """List the path and the reason of each skipped file, `but` for some reasons."""
    with database.reading() as connection:
        rows = connection.execute("SELECT path, reason FROM files WHERE reason NOT NULL ORDER BY 1")
        return [(os.fsdecode(path), reason) for path, reason in rows if reason not in but]
