"""The SQLite file: its settings and its transactions."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from threading import RLock

from calib.core.media.kinds import RECIPE_OPTIONS, Kind
from calib.core.recipes.recipe import with_patches
from calib.core.store_signature import APPLICATION_ID
from calib.errors import StoreError, tell
from calib.store import schema
from calib.store.cache import DAMAGE_CODES, Cache, primary_code
from calib.store.integrity_stamp import IntegrityCheck, IntegrityStamp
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
    """What a store records about its library as a whole.

    Attributes
    ----------
    origin
        The scanned folder or the imported table.
    root
        The folder that its paths are relative to.
    sample
        Whether it is calib's own sample library.
    patches
        Whether the pictures' recipe has +patches. `recipe` names its hash alone.
    seed
        The user's seed, which the first draw fixes, or a fit of the weights that was given one.
    revision
        A number that rises whenever the files or a recipe change.
    """

    origin: Path
    root: Path
    imported: bool
    sample: bool
    recipe: str
    video_recipe: str = "dense"
    seed: int | None = None
    revision: int = 0
    selection: Selection = field(default_factory=Selection)
    patches: bool = False

    @property
    def full_recipe(self) -> str:
        return with_patches(self.recipe, self.patches)

    @property
    def folders(self) -> list[Path]:
        return [self.root / prefix for prefix in self.selection.folders]

    @property
    def place(self) -> str:
        """The library's folders, in words."""
        return ", ".join(map(str, self.folders))

    @property
    def recipes(self) -> dict[Kind, str]:
        return {kind: getattr(self, option) for kind, option in RECIPE_OPTIONS.items()}


class Database:
    """A store. It connects for each transaction, so that threads and programs can share it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._checked = False
        self._writers = RLock()  # threads queue here, since SQLite would have them sleep and retry
        self.cache = Cache(path)
        self.integrity = IntegrityStamp(path, self.cache)

    @property
    def name(self) -> str:
        """The library's name."""
        return self.path.stem

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """Begin a read of the store in today's format."""
        with self._transaction("BEGIN") as connection:
            found = self._checked_format(connection)
            if found == schema.FORMAT:
                yield connection
                return
            # An older store is upgraded only when written to, so that a read-only one opens.
            with closing(sqlite3.connect(":memory:")) as copy:
                connection.backup(copy)
                schema.upgrade(copy, found)
                yield copy

    @contextmanager
    def read_without_upgrade(self) -> Iterator[sqlite3.Connection]:
        """Begin a read of what every format has, which spares an older store the upgrade."""
        with self._transaction("BEGIN") as connection:
            self._checked_format(connection)
            yield connection

    @contextmanager
    def writing(self, *, creating: bool = False) -> Iterator[sqlite3.Connection]:
        """Begin a write, after any upgrade. With `creating`, a blank file gets its tables."""
        with self._writers, self._transaction("BEGIN IMMEDIATE") as connection:
            if creating and _is_blank(connection):
                schema.create(connection)
            found = self._checked_format(connection)
            check = self.integrity.read() if self.integrity.is_needed else IntegrityCheck.now()
            schema.upgrade(connection, found)
            yield connection
            # The lock must outlast the commit, or the next writer would find the stamp out of date.
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            connection.commit()
            if check:
                self.integrity.renew(check)

    @contextmanager
    def configuring(
        self, settings: Settings, *, only_if_new: bool = False
    ) -> Iterator[sqlite3.Connection]:
        """Begin a write that stores the settings, but for the seed and the revision.

        It creates the store if there is none. With `only_if_new`, one that is there keeps its own.
        """
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with self._creating(), self.writing(creating=True) as connection:
            before = read_settings(connection)
            connection.execute(
                "UPDATE library SET origin = :origin, root = :root, imported = :imported, "
                "sample = :sample, recipe = :recipe, video_recipe = :video_recipe, "
                "selection = :selection, patches = :patches WHERE recipe = '' OR NOT :only_if_new",
                {
                    "only_if_new": only_if_new,
                    "origin": os.fsencode(settings.origin),
                    "root": os.fsencode(settings.root),
                    "imported": settings.imported,
                    "sample": settings.sample,
                    "recipe": settings.recipe,
                    "video_recipe": settings.video_recipe,
                    "selection": settings.selection.to_json(),
                    "patches": settings.patches,
                },
            )
            if read_settings(connection) != before:
                raise_revision(connection)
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
        with self.read_without_upgrade() as connection:
            return int(connection.execute("SELECT revision FROM library").fetchone()[0])

    def source(self) -> tuple[list[Path], bool]:
        """Return the library's folders or table, and whether it was imported.

        Most damage leaves these readable.
        """
        with self._transaction("BEGIN") as connection:
            connection.row_factory = sqlite3.Row
            query = "SELECT * FROM library WHERE typeof(origin) = 'blob'"
            row = connection.execute(query).fetchone()
            if row is None:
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
        is_new = not self.path.exists()
        if is_new:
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
            code = primary_code(error)
            if code in DAMAGE_CODES:
                raise self._damaged(str(error)) from error
            remedy = _REMEDIES.get(code, "check that its disk is connected, writable and not full")
            raise StoreError(
                f"The store {self.path} cannot be used: {error}. What was saved before is safe; "
                f"{remedy}, and try again."
            ) from error

    def _checked_format(self, connection: sqlite3.Connection) -> int:
        """Return the store's format. Refuse what is not a sound store that calib can read."""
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
            self._check_integrity(connection)
        self._checked = True
        return found

    def _check_integrity(self, connection: sqlite3.Connection) -> None:
        last = self.integrity.read()
        if last and last.is_recent:
            return
        with progress("Checking the store"):
            if damage := schema.damage(connection):
                raise self._damaged(damage)
        self.integrity.renew(IntegrityCheck.now())

    def _missing(self) -> StoreError:
        others = ", ".join(path.stem for path in stores_in(self.path.parent, but=self.path))
        or_choose = f", or choose from: {others}" if others else ""
        return StoreError(
            f"There is no library at {self.path}. Run {command('scan', FOLDER)} to make "
            f"one{or_choose}."
        )

    def _damaged(self, cause: str) -> StoreError:
        return StoreError(
            f"The store {self.path} is damaged ({cause}), and calib has left it as it is. Restore "
            f"it from a backup, or scan with {option('library', NAME)} to start another."
        )


def stores_in(folder: Path, *, but: Path | None = None) -> list[Path]:
    """List the stores in a folder, `but` for one.

    Blank files are left out. A damaged store stays in, so that its damage gets reported.
    """

    def holds_a_library(path: Path) -> bool:
        try:
            return Database(path).exists()
        except StoreError:
            return True

    return sorted(path for path in folder.glob("*.sqlite") if path != but and holds_a_library(path))


def _is_blank(connection: sqlite3.Connection) -> bool:
    """Say whether the file has no tables, as after a first scan or import that was killed."""
    return connection.execute("SELECT 1 FROM sqlite_master").fetchone() is None


def read_settings(connection: sqlite3.Connection) -> Settings:
    row = connection.execute(
        "SELECT origin, root, imported, sample, recipe, video_recipe, seed, revision, selection, "
        "patches FROM library"
    ).fetchone()
    origin, root, imported, sample, recipe, video_recipe, seed, revision, selection, patches = row
    return Settings(
        origin=Path(os.fsdecode(origin)),
        root=Path(os.fsdecode(root)),
        imported=bool(imported),
        sample=bool(sample),
        recipe=recipe,
        video_recipe=video_recipe,
        seed=seed,
        revision=revision,
        selection=Selection.from_json(selection),
        patches=bool(patches),
    )


def read_signatures(connection: sqlite3.Connection) -> dict[str, str]:
    """Return the signature of the decoders that made each recipe's hashes."""
    rows = connection.execute("SELECT recipe, CAST(signature AS TEXT) FROM signatures")
    return dict(rows.fetchall())


def raise_revision(connection: sqlite3.Connection) -> None:
    """Mark the store's files as changed, so that every reader takes them in again."""
    connection.execute("UPDATE library SET revision = revision + 1")
