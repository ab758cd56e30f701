"""The SQLite file: its settings and its transactions."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from calib.core.media.kinds import RECIPE_OPTIONS, Kind
from calib.core.store_signature import APPLICATION_ID
from calib.errors import StoreError, tell
from calib.store import schema
from calib.store.cache import DAMAGE_CODES, Cache
from calib.store.seal import Check, Seal
from calib.store.selection import Selection
from calib.text.commands import FOLDER, NAME, command, option
from calib.text.progress import progress

_LOCK_SECONDS = 60
_CACHE_KIBIBYTES = 100_000

_REMEDIES = {
    sqlite3.SQLITE_FULL: "free some space",
    sqlite3.SQLITE_BUSY: "close the other program that has it open",
    sqlite3.SQLITE_READONLY: "check the permissions of the file and its folder",
}


@dataclass(frozen=True)
class Settings:
    origin: Path
    root: Path
    imported: bool
    sample: bool
    recipe: str
    video_recipe: str = "dense"
    seed: int | None = None
    revision: int = 0
    selection: Selection = field(default_factory=Selection)

    @property
    def folders(self) -> list[Path]:
        return [self.root / prefix for prefix in self.selection.folders]

    @property
    def place(self) -> str:
        """Its folders, in words."""
        return ", ".join(map(str, self.folders))

    @property
    def recipes(self) -> dict[Kind, str]:
        return {kind: getattr(self, option) for kind, option in RECIPE_OPTIONS.items()}


class Database:
    """Connects for each transaction, so that threads, notebooks and commands can share a store."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._checked = False
        self.cache = Cache(path)
        self.seal = Seal(path, self.cache)

    @property
    def name(self) -> str:
        """The library's."""
        return self.path.stem

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._transaction("BEGIN") as connection:
            if (found := self._format(connection)) == schema.FORMAT:
                yield connection
                return
            # An older store is upgraded only when written to, so that a read-only one opens.
            with closing(sqlite3.connect(":memory:")) as copy:
                connection.backup(copy)
                schema.upgrade(copy, found)
                yield copy

    @contextmanager
    def glancing(self) -> Iterator[sqlite3.Connection]:
        """A read of what every format has, which spares an older store the upgrade."""
        with self._transaction("BEGIN") as connection:
            self._format(connection)
            yield connection

    @contextmanager
    def writing(self, *, creating: bool = False) -> Iterator[sqlite3.Connection]:
        with self._transaction("BEGIN IMMEDIATE") as connection:
            if creating and _is_blank(connection):
                schema.create(connection)
            found = self._format(connection)
            check = self.seal.read() if self.seal.is_needed else Check.now()
            schema.upgrade(connection, found)
            yield connection
        if check:
            self.seal.renew(check)

    @contextmanager
    def configuring(self, settings: Settings) -> Iterator[sqlite3.Connection]:
        """A write that creates the store if need be, and sets all but the seed and revision."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._creating(), self.writing(creating=True) as connection:
            before = read_settings(connection)
            places = map(os.fsencode, (settings.origin, settings.root))
            connection.execute(
                "UPDATE library SET origin = ?, root = ?, imported = ?, sample = ?, recipe = ?, "
                "video_recipe = ?, selection = ?",
                (
                    *(*places, settings.imported, settings.sample),
                    *(*settings.recipes.values(), settings.selection.to_json()),
                ),
            )
            if read_settings(connection) != before:
                touch(connection)
            yield connection

    def exists(self) -> bool:
        if not self.path.exists():
            return False
        with self._transaction("BEGIN") as connection:
            return not _is_blank(connection)

    def settings(self) -> Settings:
        with self.reading() as connection:
            return read_settings(connection)

    def revision(self) -> int:
        with self.glancing() as connection:
            return int(connection.execute("SELECT revision FROM library").fetchone()[0])

    def source(self) -> tuple[list[Path], bool]:
        """Its folders or table, and whether it was imported. Most damage leaves these readable."""
        with self._transaction("BEGIN") as connection:
            connection.row_factory = sqlite3.Row
            query = "SELECT * FROM library WHERE typeof(origin) = 'blob'"
            if (row := connection.execute(query).fetchone()) is None:
                raise self._damaged("its settings are missing")
        try:
            selection = Selection.from_json(dict(row).get("selection", "{}"))
        except (ValueError, TypeError) as error:
            raise self._damaged("its library table is garbled") from error
        origin = Path(os.fsdecode(row["origin"]))
        return [origin / prefix for prefix in selection.folders], bool(row["imported"])

    @contextmanager
    def _creating(self) -> Iterator[None]:
        """Makes the file if there is none, and takes it away again if nothing was committed."""
        if is_new := not self.path.exists():
            self.path.touch()
        try:
            yield
        finally:
            if is_new and self.path.is_file() and not self.path.stat().st_size:
                self.path.unlink()
        if is_new:
            tell(f"{self.name} is a new library. Its hashes and labels go to {self.path}.")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        if not self.path.is_file():
            raise self._missing()
        try:
            connection = sqlite3.connect(self.path, timeout=_LOCK_SECONDS, isolation_level=None)
            with closing(connection), connection:
                connection.execute(f"PRAGMA cache_size = -{_CACHE_KIBIBYTES}")
                connection.execute(begin)
                yield connection
        except UnicodeDecodeError as error:  # SQLite's message quotes the damaged bytes
            raise self._damaged("its schema is garbled") from error
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", sqlite3.SQLITE_ERROR) & 0xFF
            if code in DAMAGE_CODES:
                raise self._damaged(str(error)) from error
            remedy = _REMEDIES.get(code, "check that its disk is connected, writable and not full")
            raise StoreError(
                f"The store {self.path} cannot be used: {error}. What was saved before is safe; "
                f"{remedy}, and try again."
            ) from error

    def _format(self, connection: sqlite3.Connection) -> int:
        """Refuses what is not a sound store that this calib can read."""
        if _is_blank(connection):
            raise self._missing()
        found: int = connection.execute("PRAGMA user_version").fetchone()[0]
        owner = connection.execute("PRAGMA application_id").fetchone()[0]
        if owner != APPLICATION_ID or found < 1:
            raise StoreError(
                f"{self.path} is not a calib store. Run {command('scan', FOLDER, library=NAME)} "
                "to make one under another name."
            )
        if found > schema.FORMAT:
            raise StoreError(
                f"{self.path} has store format {found}, and this calib reads format "
                f"{schema.FORMAT}. Upgrade calib to open it."
            )
        if not self._checked:
            self._check(connection)
        self._checked = True
        return found

    def _check(self, connection: sqlite3.Connection) -> None:
        if (last := self.seal.read()) and last.is_recent:
            return
        with progress("Checking the store"):
            if damage := schema.damage(connection):
                raise self._damaged(damage)
        self.seal.renew(Check.now())

    def _missing(self) -> StoreError:
        others = ", ".join(path.stem for path in stores_in(self.path.parent, but=self.path))
        return StoreError(
            f"There is no library at {self.path}. Run {command('scan', FOLDER)} to make one"
            + (f", or choose from: {others}." if others else ".")
        )

    def _damaged(self, cause: str) -> StoreError:
        return StoreError(
            f"The store {self.path} is damaged ({cause}), and calib has left it as it is. Restore "
            f"it from a backup, or scan with {option('library', NAME)} to start another."
        )


def stores_in(folder: Path, *, but: Path | None = None) -> list[Path]:
    """Blank files are left out. A damaged store stays in, so that its damage gets reported."""

    def holds_a_library(path: Path) -> bool:
        try:
            return Database(path).exists()
        except StoreError:
            return True

    return sorted(path for path in folder.glob("*.sqlite") if path != but and holds_a_library(path))


def _is_blank(connection: sqlite3.Connection) -> bool:
    """A first scan or import that is killed leaves a file with no tables."""
    return connection.execute("SELECT 1 FROM sqlite_master").fetchone() is None


def read_settings(connection: sqlite3.Connection) -> Settings:
    origin, root, imported, sample, *rest, selection = connection.execute(
        "SELECT origin, root, imported, sample, recipe, video_recipe, seed, revision, selection "
        "FROM library"
    ).fetchone()
    paths = Path(os.fsdecode(origin)), Path(os.fsdecode(root))
    settings = Settings(*paths, bool(imported), bool(sample), *rest)
    return replace(settings, selection=Selection.from_json(selection))


def read_signatures(connection: sqlite3.Connection) -> dict[str, str]:
    rows = connection.execute("SELECT recipe, CAST(signature AS TEXT) FROM signatures")
    return dict(rows.fetchall())


def touch(connection: sqlite3.Connection) -> None:
    connection.execute("UPDATE library SET revision = revision + 1")
