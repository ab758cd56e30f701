"""The store's tables, how older formats become today's, and what a sound store looks like."""

import sqlite3
from collections.abc import Callable, Sequence

from calib.core.store_signature import APPLICATION_ID
from calib.labelling.labels import Label, Source
from calib.store.rule_migrations import (
    convert_older_reviews,
    convert_verify_reviews,
    drop_verify,
)

FORMAT = 14
OF_ITS_RECIPE = "recipe = CASE kind WHEN 'image' THEN ? ELSE ? END"
WITH_FINGERPRINTS = (
    f"files LEFT JOIN fingerprints ON fingerprints.content = files.content AND {OF_ITS_RECIPE}"
)

_DEPARTED = """CREATE TABLE departed (  -- contents that left their path, and may turn up elsewhere
    content BLOB PRIMARY KEY,
    kind TEXT NOT NULL,
    size INTEGER NOT NULL
) WITHOUT ROWID"""
_DRIVES = """CREATE TABLE drives (     -- the folders that were mount points at the last scan
    path BLOB PRIMARY KEY
) WITHOUT ROWID"""
_KEPT = """CREATE TABLE kept (     -- the files that a person chose to keep, in each reviewed group
    grouping BLOB NOT NULL,            -- SHA-256 of all the group's paths and contents
    path BLOB NOT NULL,
    PRIMARY KEY (grouping, path)
) WITHOUT ROWID"""
_CHOICES = (
    """CREATE TABLE choices (          -- what a person chose for the files of a group
        grouping BLOB NOT NULL,        -- SHA-256 of all the group's paths and contents
        path BLOB NOT NULL,
        choice TEXT,                   -- keep or remove; NULL while undecided
        stamp TEXT NOT NULL,           -- the file's digest at that time; see `Marks`
        rule TEXT NOT NULL,            -- what made the group; empty if chosen before format 8
        PRIMARY KEY (grouping, path)
    ) WITHOUT ROWID""",
    "CREATE INDEX choices_by_path ON choices (path)",
    """CREATE TABLE review_rules (     -- what the review last grouped each kind by, as JSON
        kind TEXT PRIMARY KEY,
        rule TEXT NOT NULL
    ) WITHOUT ROWID""",
)
_SIGNATURES = """CREATE TABLE signatures (  -- how the decoders behaved that made a recipe's hashes
    recipe TEXT PRIMARY KEY,           -- absent if imported
    signature TEXT NOT NULL            -- empty if unknown
) WITHOUT ROWID"""
_FITS = """CREATE TABLE fits (         -- the frozen weights of a verified rule, as in store/fits.py
    recipe TEXT NOT NULL,
    similar_is_same INTEGER NOT NULL,
    weights TEXT NOT NULL,             -- as JSON
    radius INTEGER NOT NULL,
    labels INTEGER NOT NULL,
    duplicates INTEGER NOT NULL,
    pictures INTEGER NOT NULL,
    PRIMARY KEY (recipe, similar_is_same)
) WITHOUT ROWID"""
# JSON, as in store/selection.py. A limited sample's `kind` and name end in its folders' key.
_SELECTION = "ALTER TABLE library ADD COLUMN selection TEXT NOT NULL DEFAULT '{}'"
_PATCHES = "ALTER TABLE library ADD COLUMN patches INTEGER NOT NULL DEFAULT 0"
_SHEETS = """CREATE TABLE sheets (     -- each contact sheet that a person confirmed
    id INTEGER PRIMARY KEY,
    author TEXT NOT NULL,
    decoys INTEGER NOT NULL,           -- pairs on it that were known to differ
    missed INTEGER NOT NULL,
    counted INTEGER NOT NULL           -- its labels hold only once this is set
)"""
_MEDIA = """CREATE TABLE media (       -- the file behind an imported hash, as calib last read it
    content BLOB PRIMARY KEY,
    digest BLOB NOT NULL,              -- SHA-256 of its bytes
    size INTEGER NOT NULL,
    mtime_ns INTEGER NOT NULL,
    ctime_ns INTEGER NOT NULL
) WITHOUT ROWID"""
_CERTIFICATES = (
    """CREATE TABLE certificates (     -- and their top-ups, as in store/certificates.py
        id INTEGER PRIMARY KEY,
        time TEXT NOT NULL,
        scope TEXT NOT NULL,           -- as `kind` in draws
        config TEXT NOT NULL,          -- the rule and its evidence, as JSON
        library TEXT NOT NULL,         -- the digest of its files
        matches TEXT NOT NULL,         -- their number and the lowest-ranked, as JSON
        links TEXT NOT NULL,
        parent INTEGER,                -- the one that it tops up
        additions TEXT NOT NULL,       -- what it adds to that one, as JSON
        false_answers INTEGER NOT NULL
    )""",
    """CREATE TABLE covered (          -- what the latest certificates are about
        certificate INTEGER PRIMARY KEY,
        keys BLOB NOT NULL,            -- as in frames
        checksums BLOB NOT NULL,
        links BLOB NOT NULL            -- 8 bytes for each
    )""",
    """CREATE TABLE spot_checks (      -- each finished trial of another library's rule
        id INTEGER PRIMARY KEY,
        time TEXT NOT NULL,
        scope TEXT NOT NULL,
        config TEXT NOT NULL,
        pairs INTEGER NOT NULL,        -- the matches that it tried
        false_answers INTEGER NOT NULL
    )""",
)
_SAMPLES = (
    """CREATE TABLE rank_seeds (       -- what each kind's pairs are ranked by, since its first draw
        kind TEXT PRIMARY KEY,
        seed INTEGER NOT NULL
    ) WITHOUT ROWID""",
    """CREATE TABLE seen (             -- the pairs that were drawn or shown under those ranks
        kind TEXT NOT NULL,
        sample TEXT NOT NULL,          -- as `recipe` in draws
        a BLOB NOT NULL,
        b BLOB NOT NULL,
        as_link INTEGER NOT NULL,      -- drawn as a file's link to its representative
        PRIMARY KEY (kind, sample, a, b)
    ) WITHOUT ROWID""",
    """CREATE TABLE false_links (      -- the answers that counted against a setting's files
        kind TEXT NOT NULL,
        sample TEXT NOT NULL,
        setting INTEGER NOT NULL,      -- its row in the grid
        a BLOB NOT NULL,
        b BLOB NOT NULL,
        PRIMARY KEY (kind, sample, setting, a, b)
    ) WITHOUT ROWID""",
    """CREATE TABLE frames (           -- little-endian arrays, as in stats/draws.py
        kind TEXT NOT NULL,
        sample TEXT NOT NULL,
        keys BLOB NOT NULL,            -- 8 bytes for each item
        checksums BLOB NOT NULL,       -- 4 bytes for each item
        pairs BLOB NOT NULL,           -- 8 bytes for each setting
        PRIMARY KEY (kind, sample)
    )""",
    """CREATE TABLE left_out (         -- contents that could not be shown, so are not sampled
        content BLOB PRIMARY KEY,
        condition TEXT NOT NULL        -- its file's size and times; empty if it would not open
    ) WITHOUT ROWID""",
)
_LIVE = (
    """CREATE TABLE changes (          -- the paths that were added or removed one by one
        revision INTEGER PRIMARY KEY,  -- the library's, after that change
        path BLOB NOT NULL,
        latest_ns INTEGER NOT NULL     -- no file had a later date then
    )""",
    """CREATE TABLE added (            -- the files that were added, until a scan finds them
        path BLOB PRIMARY KEY,
        descriptor_key BLOB,
        descriptor BLOB                -- not cached, as there may be no file to make it from again
    )""",
)
# Paths are blobs because file names need not be UTF-8; hashes, because integers are signed.
_SCHEMA = (
    """CREATE TABLE library (
        origin BLOB NOT NULL,          -- the scanned folder or the imported table
        root BLOB NOT NULL,            -- what paths are relative to
        imported INTEGER NOT NULL,
        sample INTEGER NOT NULL,       -- calib's own sample library
        recipe TEXT NOT NULL,
        seed INTEGER,                  -- fixed by the first draw
        revision INTEGER NOT NULL,     -- rises whenever the files or a recipe change
        video_recipe TEXT NOT NULL DEFAULT 'dense',
        label_revision INTEGER NOT NULL DEFAULT 0,  -- rises with each draw and each undo
        hash_only INTEGER              -- whether pictures were last labelled for a plain th
    )""",
    """CREATE TABLE files (
        path BLOB PRIMARY KEY,
        kind TEXT NOT NULL,
        size INTEGER NOT NULL,
        mtime_ns INTEGER NOT NULL,
        content BLOB,                  -- SHA-256 of the bytes; of the path, if imported
        reason TEXT,                   -- why it was skipped
        ctime_ns INTEGER               -- NULL if listed before format 4
    ) WITHOUT ROWID""",
    """CREATE TABLE fingerprints (
        recipe TEXT NOT NULL,
        content BLOB NOT NULL,
        hash BLOB,                     -- all frames of a video; NULL for a flat file
        seconds REAL,                  -- a video's length
        damage TEXT,                   -- what is missing from a partial video
        width INTEGER,                 -- upright; NULL if imported, or stored before format 3
        height INTEGER,
        PRIMARY KEY (recipe, content)
    ) WITHOUT ROWID""",
    """CREATE TABLE labels (           -- rows are never deleted; the latest unretracted one holds
        id INTEGER PRIMARY KEY,
        a BLOB NOT NULL,
        b BLOB NOT NULL,
        label TEXT NOT NULL,
        source TEXT NOT NULL,
        time TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
        retracted INTEGER NOT NULL DEFAULT 0,
        author TEXT NOT NULL DEFAULT '',
        confirmed INTEGER NOT NULL DEFAULT 0,  -- given at a second look
        sheet INTEGER
    )""",
    """CREATE TABLE draws (            -- the stratum's pairs up to this rank are in the sample
        recipe TEXT NOT NULL,          -- for videos, followed by the direction
        band INTEGER NOT NULL,         -- its name in search/strata.py
        rank INTEGER NOT NULL,         -- in steps of 2**-53, so that a text dump is exact
        kind TEXT NOT NULL DEFAULT 'image',
        PRIMARY KEY (recipe, band)
    ) WITHOUT ROWID""",
    *_CHOICES,
    _DEPARTED,
    _DRIVES,
    _SIGNATURES,
    *_SAMPLES,
    *_CERTIFICATES,
    _FITS,
    _MEDIA,
    _SHEETS,
    _SELECTION,
    _PATCHES,
    *_LIVE,
)
# What turns each format into the next.
_MIGRATIONS: dict[int, Sequence[str | Callable[[sqlite3.Connection], None]]] = {
    1: (
        "ALTER TABLE library ADD COLUMN video_recipe TEXT NOT NULL DEFAULT 'dense'",
        "ALTER TABLE fingerprints ADD COLUMN seconds REAL",
        "ALTER TABLE fingerprints ADD COLUMN damage TEXT",
    ),
    2: (
        "ALTER TABLE fingerprints ADD COLUMN width INTEGER",
        "ALTER TABLE fingerprints ADD COLUMN height INTEGER",
        _KEPT,
    ),
    3: (
        "ALTER TABLE files ADD COLUMN ctime_ns INTEGER",
        _DEPARTED,
        _DRIVES,
    ),
    4: (_SIGNATURES,),
    5: ("CREATE TABLE distances (recipe, a, b, distance)",),
    6: (
        "ALTER TABLE library ADD COLUMN label_revision INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE draws ADD COLUMN kind TEXT NOT NULL DEFAULT 'image'",
        "UPDATE draws SET kind = 'video' "
        "WHERE recipe LIKE '% larger' OR recipe LIKE '% smaller' OR recipe LIKE '% newer'",
        *_SAMPLES,
        # Both kinds were ranked by the user's seed itself, and any pair that calib asked was seen.
        "INSERT INTO rank_seeds SELECT column1, seed FROM (VALUES ('image'), ('video')), library "
        "WHERE seed IS NOT NULL",
        "INSERT OR IGNORE INTO seen SELECT CASE WHEN EXISTS (SELECT 1 FROM fingerprints "
        "WHERE content = a AND recipe IN (SELECT video_recipe FROM library UNION SELECT "
        "substr(recipe, 1, instr(recipe, ' ') - 1) FROM draws WHERE kind = 'video')) "
        f"THEN 'video' ELSE 'image' END, '', a, b, 0 FROM labels WHERE source != '{Source.IMPORT}'",
    ),
    7: (
        *_CHOICES,
        "INSERT INTO choices SELECT grouping, path, 'keep', '', '' FROM kept",
        "DROP TABLE kept",
        # Nothing tells which decoders made these hashes, so the next scan makes them again.
        "INSERT OR IGNORE INTO signatures SELECT DISTINCT fingerprints.recipe, '' "
        "FROM fingerprints, library WHERE NOT imported",
    ),
    8: (
        "ALTER TABLE library ADD COLUMN hash_only INTEGER",
        "DROP TABLE distances",
        "CREATE TABLE comparisons (recipe, block)",
        "CREATE TABLE fits (kind, recipe, similar_is_same, radius, labels, weights)",
        drop_verify,
    ),
    9: (
        "ALTER TABLE labels ADD COLUMN author TEXT NOT NULL DEFAULT ''",
        "ALTER TABLE labels ADD COLUMN confirmed INTEGER NOT NULL DEFAULT 0",
        "ALTER TABLE labels ADD COLUMN sheet INTEGER",
        _SHEETS,
        "ALTER TABLE rank_seeds ADD COLUMN aimed INTEGER NOT NULL DEFAULT 0",
        # A person's second answer to a pair came from a recheck, or from the review.
        f"UPDATE labels SET confirmed = 1 WHERE source = '{Source.PERSON}' AND NOT retracted "
        "AND id NOT IN (SELECT min(id) FROM labels WHERE NOT retracted GROUP BY a, b)",
    ),
    10: (_SELECTION,),
    11: (
        "UPDATE library SET hash_only = coalesce(hash_only, 0)",
        "ALTER TABLE rank_seeds DROP COLUMN aimed",
        "DROP TABLE comparisons",
    ),
    # Earlier weights were for another verifier. Their labels stay, and serve the next fit.
    12: (_PATCHES, "DROP TABLE fits", _FITS, convert_older_reviews, convert_verify_reviews),
    13: (*_CERTIFICATES, _MEDIA, *_LIVE),
}


_NOT_CONTENT = "typeof({0}) != 'blob' OR length({0}) != 32".format
# Rows that calib never writes. Damage inside a value leaves SQLite's own structure sound.
_UNSOUND = {
    "library": "typeof(origin) != 'blob' OR typeof(root) != 'blob' OR typeof(recipe) != 'text'",
    "files": "kind NOT IN ('image', 'video') OR typeof(path) != 'blob'",
    "changes": "typeof(path) != 'blob' OR typeof(latest_ns) != 'integer'",
    "added": "typeof(path) != 'blob'",
    "fingerprints": _NOT_CONTENT("content"),
    "labels": f"label NOT IN {tuple(map(str, Label))} OR source NOT IN {tuple(map(str, Source))} "
    f"OR {_NOT_CONTENT('a')} OR {_NOT_CONTENT('b')}",
    "sheets": "typeof(decoys) != 'integer' OR typeof(missed) != 'integer'",
    "choices": "choice NOT IN ('keep', 'remove') OR typeof(path) != 'blob'",
    "review_rules": "NOT json_valid(rule)",
    "fits": "NOT json_valid(weights)",
    "certificates": "NOT (json_valid(config) AND json_valid(matches) AND json_valid(links) "
    "AND json_valid(additions))",
    "covered": "length(keys) != 2 * length(checksums) OR length(keys) % 8 OR length(links) % 8",
    "spot_checks": "NOT json_valid(config)",
    "draws": "typeof(band) != 'integer' OR typeof(rank) != 'integer'",
    "rank_seeds": "typeof(seed) != 'integer'",
    "frames": "length(keys) != 2 * length(checksums) OR length(keys) % 8 OR length(pairs) % 8",
}


def create(connection: sqlite3.Connection) -> None:
    for statement in _SCHEMA:
        connection.execute(statement)
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {FORMAT}")
    connection.execute(
        "INSERT INTO library VALUES (x'', x'', 0, 0, '', NULL, 0, '', 0, 0, '{}', 0)"
    )


def upgrade(connection: sqlite3.Connection, found: int) -> None:
    """Turns a store of the format `found` into today's."""
    for older in range(found, FORMAT):
        for step in (*_MIGRATIONS[older], f"PRAGMA user_version = {older + 1}"):
            if isinstance(step, str):
                connection.execute(step)
            else:
                step(connection)


def damage(connection: sqlite3.Connection) -> str | None:
    """What is wrong with a store of any format, if anything. It reads the whole file."""
    if connection.execute("PRAGMA integrity_check(1)").fetchone()[0] != "ok":
        return "its pages do not fit together"
    if connection.execute("SELECT count(*) FROM library").fetchone()[0] != 1:
        return "its settings are missing"
    older = connection.execute("PRAGMA user_version").fetchone()[0] < FORMAT
    if (
        not older
        and connection.execute("SELECT NOT json_valid(selection) FROM library").fetchone()[0]
    ):
        return "its library table is garbled"
    tables = {name for (name,) in connection.execute("SELECT name FROM sqlite_master")}
    for table, unsound in _UNSOUND.items():
        if older and table not in tables:
            continue
        if connection.execute(f"SELECT 1 FROM {table} WHERE {unsound}").fetchone():
            return f"its {table} table is garbled"
    return None
