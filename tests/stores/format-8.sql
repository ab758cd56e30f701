PRAGMA application_id = 1667329122;
PRAGMA user_version = 8;
BEGIN TRANSACTION;
CREATE TABLE choices (          -- what a person chose for the files of a group
        grouping BLOB NOT NULL,        -- SHA-256 of all the group's paths and contents
        path BLOB NOT NULL,
        choice TEXT,                   -- keep or remove; NULL while undecided
        stamp TEXT NOT NULL,           -- an imported file's size and date at that time
        rule TEXT NOT NULL,            -- what made the group; empty if chosen before format 8
        PRIMARY KEY (grouping, path)
    ) WITHOUT ROWID;
INSERT INTO "choices" VALUES(X'2657B2C1570A7C808EAC97C638275DD37D15ED42892E6B4F095ABC89B5D1AA18',X'302E706E67','keep','','phash th=6');
INSERT INTO "choices" VALUES(X'2657B2C1570A7C808EAC97C638275DD37D15ED42892E6B4F095ABC89B5D1AA18',X'736D616C6C2F302E6A7067','remove','','phash th=6');
INSERT INTO "choices" VALUES(X'882B2CDB198CD45BE18F989B14EE705506454D1FE9CFC5742375749B796BA6EA',X'312E706E67','keep','','phash th=6');
INSERT INTO "choices" VALUES(X'882B2CDB198CD45BE18F989B14EE705506454D1FE9CFC5742375749B796BA6EA',X'736D616C6C2F312E6A7067',NULL,'','phash th=6');
CREATE TABLE departed (  -- contents that left their path, and may turn up elsewhere
    content BLOB PRIMARY KEY,
    kind TEXT NOT NULL,
    size INTEGER NOT NULL
) WITHOUT ROWID;
CREATE TABLE distances (  -- the pairs that a +verify recipe has tried
    recipe TEXT NOT NULL,
    a BLOB NOT NULL,
    b BLOB NOT NULL,
    distance INTEGER NOT NULL,
    PRIMARY KEY (recipe, a, b)
) WITHOUT ROWID;
CREATE TABLE draws (            -- the band's pairs up to this rank are in the sample
        recipe TEXT NOT NULL,          -- for videos, followed by the direction
        band INTEGER NOT NULL,         -- its name in calibration/strata.py
        rank INTEGER NOT NULL,         -- in steps of 2**-53, so that a text dump is exact
        kind TEXT NOT NULL DEFAULT 'image',
        PRIMARY KEY (recipe, band)
    ) WITHOUT ROWID;
CREATE TABLE drives (     -- the folders that were mount points at the last scan
    path BLOB PRIMARY KEY
) WITHOUT ROWID;
CREATE TABLE false_links (      -- the answers that counted against a setting's files
        kind TEXT NOT NULL,
        sample TEXT NOT NULL,
        setting INTEGER NOT NULL,      -- its row in the grid
        a BLOB NOT NULL,
        b BLOB NOT NULL,
        PRIMARY KEY (kind, sample, setting, a, b)
    ) WITHOUT ROWID;
CREATE TABLE files (
        path BLOB PRIMARY KEY,
        kind TEXT NOT NULL,
        size INTEGER NOT NULL,
        mtime_ns INTEGER NOT NULL,
        content BLOB,                  -- SHA-256 of the bytes; of the path, if imported
        reason TEXT,                   -- why it was skipped
        ctime_ns INTEGER               -- NULL if listed before format 4
    ) WITHOUT ROWID;
INSERT INTO "files" VALUES(X'302E706E67','image',21762,1798746455367104836,X'F294F576C055674DF8BEB245699159D333E4D1CB87F97B0320CB4DFF41EB46E1',NULL,1798746455367104836);
INSERT INTO "files" VALUES(X'312E706E67','image',21373,1798746455379104836,X'89F33A503CBAADAD719AADD52ADAA0BA8222AA045D224CADD00788772D8AC222',NULL,1798746455379104836);
INSERT INTO "files" VALUES(X'322E706E67','image',22014,1798746455383104836,X'B428AA726F39B382556E1C841EC29AA1BBC26BC4286DBA0304967858B4DEBD88',NULL,1798746455383104836);
INSERT INTO "files" VALUES(X'736D616C6C2F302E6A7067','image',1480,1798746455374959846,X'8180606E47435688AA9254505A4BB45102986D59147A1511C678F815F7A6E738',NULL,1798746455374959846);
INSERT INTO "files" VALUES(X'736D616C6C2F312E6A7067','image',1451,1798746455381471766,X'F11A22CDBA0C568715761CD6AA24082A192DC3B7DE6DC14E6F027BACFD2CE8F2',NULL,1798746455381471766);
INSERT INTO "files" VALUES(X'736D616C6C2F322E6A7067','image',1473,1798746455387507356,X'3E41D632210AD1BA7147CBEF9EB3B6A048DB2B950B48DFCF50F3BB01C969AD9D',NULL,1798746455387507356);
CREATE TABLE fingerprints (
        recipe TEXT NOT NULL,
        content BLOB NOT NULL,
        hash BLOB,                     -- a reel for a video; NULL for a flat file
        seconds REAL,                  -- a video's length
        damage TEXT,                   -- what is missing from a partial video
        width INTEGER,                 -- upright; NULL if imported, or stored before format 3
        height INTEGER,
        PRIMARY KEY (recipe, content)
    ) WITHOUT ROWID;
INSERT INTO "fingerprints" VALUES('phash',X'3E41D632210AD1BA7147CBEF9EB3B6A048DB2B950B48DFCF50F3BB01C969AD9D',X'F158991F6D92126D',NULL,NULL,80,60);
INSERT INTO "fingerprints" VALUES('phash',X'8180606E47435688AA9254505A4BB45102986D59147A1511C678F815F7A6E738',X'6389059F6E5E91E4',NULL,NULL,80,60);
INSERT INTO "fingerprints" VALUES('phash',X'89F33A503CBAADAD719AADD52ADAA0BA8222AA045D224CADD00788772D8AC222',X'0EEDA3B81611E9E6',NULL,NULL,160,120);
INSERT INTO "fingerprints" VALUES('phash',X'B428AA726F39B382556E1C841EC29AA1BBC26BC4286DBA0304967858B4DEBD88',X'F158991F6D92126D',NULL,NULL,160,120);
INSERT INTO "fingerprints" VALUES('phash',X'F11A22CDBA0C568715761CD6AA24082A192DC3B7DE6DC14E6F027BACFD2CE8F2',X'0EEDA3B8165169E6',NULL,NULL,80,60);
INSERT INTO "fingerprints" VALUES('phash',X'F294F576C055674DF8BEB245699159D333E4D1CB87F97B0320CB4DFF41EB46E1',X'6389059F6E5E91E4',NULL,NULL,160,120);
CREATE TABLE frames (           -- little-endian arrays, as in calibration/frames.py
        kind TEXT NOT NULL,
        sample TEXT NOT NULL,
        keys BLOB NOT NULL,            -- 8 bytes for each item
        checksums BLOB NOT NULL,       -- 4 bytes for each item
        pairs BLOB NOT NULL,           -- 8 bytes for each setting
        PRIMARY KEY (kind, sample)
    );
CREATE TABLE labels (           -- rows are never deleted; the latest unretracted one holds
        id INTEGER PRIMARY KEY,
        a BLOB NOT NULL,
        b BLOB NOT NULL,
        label TEXT NOT NULL,
        source TEXT NOT NULL,
        time TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
        retracted INTEGER NOT NULL DEFAULT 0
    );
INSERT INTO "labels" VALUES(1,X'3E41D632210AD1BA7147CBEF9EB3B6A048DB2B950B48DFCF50F3BB01C969AD9D',X'B428AA726F39B382556E1C841EC29AA1BBC26BC4286DBA0304967858B4DEBD88','different','answered by hand','2026-12-31 19:47:37',0);
CREATE TABLE left_out (         -- contents that could not be shown, so are not sampled
        content BLOB PRIMARY KEY,
        condition TEXT NOT NULL        -- its file's size and times; empty if it would not open
    ) WITHOUT ROWID;
CREATE TABLE library (
        origin BLOB NOT NULL,          -- the scanned folder or the imported table
        root BLOB NOT NULL,            -- what paths are relative to
        imported INTEGER NOT NULL,
        sample INTEGER NOT NULL,       -- calib's own sample library
        recipe TEXT NOT NULL,
        seed INTEGER,                  -- fixed by the first draw
        revision INTEGER NOT NULL,     -- rises whenever the files or a recipe change
        video_recipe TEXT NOT NULL DEFAULT 'dense',
        label_revision INTEGER NOT NULL DEFAULT 0  -- rises with each draw and each undo
    );
INSERT INTO "library" VALUES(X'2F6D65646961',X'2F6D65646961',0,0,'phash',NULL,5,'dense',0);
CREATE TABLE rank_seeds (       -- what each kind's pairs are ranked by, since its first draw
        kind TEXT PRIMARY KEY,
        seed INTEGER NOT NULL
    ) WITHOUT ROWID;
CREATE TABLE review_rules (     -- what the review last grouped each kind by, as JSON
        kind TEXT PRIMARY KEY,
        rule TEXT NOT NULL
    ) WITHOUT ROWID;
INSERT INTO "review_rules" VALUES('image','{"recipe": "phash", "th": 6, "cutoff": null, "direction": "larger", "similar": false}');
CREATE TABLE seen (             -- the pairs that were drawn or shown under those ranks
        kind TEXT NOT NULL,
        sample TEXT NOT NULL,          -- as `recipe` in draws
        a BLOB NOT NULL,
        b BLOB NOT NULL,
        as_link INTEGER NOT NULL,      -- drawn as a file's link to its representative
        PRIMARY KEY (kind, sample, a, b)
    ) WITHOUT ROWID;
CREATE TABLE signatures (  -- how the decoders behaved that made a recipe's hashes
    recipe TEXT PRIMARY KEY,           -- absent if imported, or last scanned before format 5
    signature TEXT NOT NULL
) WITHOUT ROWID;
INSERT INTO "signatures" VALUES('dense','h264:9b1e0a0a hevc:57f8f7c2 mpeg4:f21673f6 hashing:e70a460e pillow=13.0.0 av=18.1.1');
INSERT INTO "signatures" VALUES('phash','jpeg:d5a05381 png:e57a430d webp:8bf8530a avif:383d5382 heic:b84d1648 hashing:8a936a20 pillow=13.0.0 pillow_heif=1.9.0');
CREATE INDEX choices_by_path ON choices (path);
COMMIT;
