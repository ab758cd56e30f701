PRAGMA application_id = 1667329122;
PRAGMA user_version = 11;
BEGIN TRANSACTION;
CREATE TABLE choices (          -- what a person chose for the files of a group
        grouping BLOB NOT NULL,        -- SHA-256 of all the group's paths and contents
        path BLOB NOT NULL,
        choice TEXT,                   -- keep or remove; NULL while undecided
        stamp TEXT NOT NULL,           -- an imported file's size and date at that time
        rule TEXT NOT NULL,            -- what made the group; empty if chosen before format 8
        PRIMARY KEY (grouping, path)
    ) WITHOUT ROWID;
CREATE TABLE comparisons (      -- of pairs of pictures, for a two-part rule
        recipe TEXT NOT NULL,
        block BLOB NOT NULL            -- an array, as in store/two_parts.py
    );
CREATE TABLE departed (  -- contents that left their path, and may turn up elsewhere
    content BLOB PRIMARY KEY,
    kind TEXT NOT NULL,
    size INTEGER NOT NULL
) WITHOUT ROWID;
CREATE TABLE draws (            -- the stratum's pairs up to this rank are in the sample
        recipe TEXT NOT NULL,          -- for videos, followed by the direction
        band INTEGER NOT NULL,         -- its name in search/strata.py
        rank INTEGER NOT NULL,         -- in steps of 2**-53, so that a text dump is exact
        kind TEXT NOT NULL DEFAULT 'image',
        PRIMARY KEY (recipe, band)
    ) WITHOUT ROWID;
INSERT INTO "draws" VALUES('phash 6621bb3d23f7acc9',0,1242379201495346,'image 6621bb3d23f7acc9');
INSERT INTO "draws" VALUES('phash 6621bb3d23f7acc9',2,1278004123123678,'image 6621bb3d23f7acc9');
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
INSERT INTO "files" VALUES(X'746573742F302E6A7067','image',1480,1798792300719445506,X'8180606E47435688AA9254505A4BB45102986D59147A1511C678F815F7A6E738',NULL,1798792300719445506);
INSERT INTO "files" VALUES(X'746573742F312E6A7067','image',1451,1798792300725913396,X'F11A22CDBA0C568715761CD6AA24082A192DC3B7DE6DC14E6F027BACFD2CE8F2',NULL,1798792300725913396);
INSERT INTO "files" VALUES(X'747261696E2F302E706E67','image',21762,1798792300711104836,X'F294F576C055674DF8BEB245699159D333E4D1CB87F97B0320CB4DFF41EB46E1',NULL,1798792300711104836);
INSERT INTO "files" VALUES(X'747261696E2F312E706E67','image',21373,1798792300724233636,X'89F33A503CBAADAD719AADD52ADAA0BA8222AA045D224CADD00788772D8AC222',NULL,1798792300724233636);
CREATE TABLE fingerprints (
        recipe TEXT NOT NULL,
        content BLOB NOT NULL,
        hash BLOB,                     -- all frames of a video; NULL for a flat file
        seconds REAL,                  -- a video's length
        damage TEXT,                   -- what is missing from a partial video
        width INTEGER,                 -- upright; NULL if imported, or stored before format 3
        height INTEGER,
        PRIMARY KEY (recipe, content)
    ) WITHOUT ROWID;
INSERT INTO "fingerprints" VALUES('phash',X'8180606E47435688AA9254505A4BB45102986D59147A1511C678F815F7A6E738',X'6389059F6E5E91E4',NULL,NULL,80,60);
INSERT INTO "fingerprints" VALUES('phash',X'89F33A503CBAADAD719AADD52ADAA0BA8222AA045D224CADD00788772D8AC222',X'0EEDA3B81611E9E6',NULL,NULL,160,120);
INSERT INTO "fingerprints" VALUES('phash',X'F11A22CDBA0C568715761CD6AA24082A192DC3B7DE6DC14E6F027BACFD2CE8F2',X'0EEDA3B8165169E6',NULL,NULL,80,60);
INSERT INTO "fingerprints" VALUES('phash',X'F294F576C055674DF8BEB245699159D333E4D1CB87F97B0320CB4DFF41EB46E1',X'6389059F6E5E91E4',NULL,NULL,160,120);
CREATE TABLE fits (             -- a two-part rule's weights; they end with the kind's ranks
        kind TEXT NOT NULL,
        recipe TEXT NOT NULL,
        similar_is_same INTEGER NOT NULL,
        radius INTEGER NOT NULL,
        labels INTEGER NOT NULL,
        weights TEXT NOT NULL,         -- as JSON
        PRIMARY KEY (recipe, similar_is_same)
    ) WITHOUT ROWID;
CREATE TABLE frames (           -- little-endian arrays, as in stats/draws.py
        kind TEXT NOT NULL,
        sample TEXT NOT NULL,
        keys BLOB NOT NULL,            -- 8 bytes for each item
        checksums BLOB NOT NULL,       -- 4 bytes for each item
        pairs BLOB NOT NULL,           -- 8 bytes for each setting
        PRIMARY KEY (kind, sample)
    );
INSERT INTO "frames" VALUES('image 6621bb3d23f7acc9','phash 6621bb3d23f7acc9',X'8180606E47435688F11A22CDBA0C5687F294F576C055674D89F33A503CBAADAD',X'84F7D4ED28EEDBF241CB59D466C74F80',X'01000000000000000100000000000000020000000000000002000000000000000200000000000000020000000000000002000000000000000200000000000000020000000000000002000000000000000200000000000000020000000000000002000000000000000200000000000000020000000000000002000000000000000200000000000000');
CREATE TABLE labels (           -- rows are never deleted; the latest unretracted one holds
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
    );
INSERT INTO "labels" VALUES(1,X'89F33A503CBAADAD719AADD52ADAA0BA8222AA045D224CADD00788772D8AC222',X'F11A22CDBA0C568715761CD6AA24082A192DC3B7DE6DC14E6F027BACFD2CE8F2','same','answered from known truth','2027-01-01 08:31:42',0,'',0,NULL);
INSERT INTO "labels" VALUES(2,X'8180606E47435688AA9254505A4BB45102986D59147A1511C678F815F7A6E738',X'F294F576C055674DF8BEB245699159D333E4D1CB87F97B0320CB4DFF41EB46E1','same','answered from known truth','2027-01-01 08:31:42',0,'',0,NULL);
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
        label_revision INTEGER NOT NULL DEFAULT 0,  -- rises with each draw and each undo
        hash_only INTEGER              -- how pictures were last labelled; NULL if before format 9
    , selection TEXT NOT NULL DEFAULT '{}');
INSERT INTO "library" VALUES(X'2F6D65646961',X'2F6D65646961',0,0,'phash',0,5,'dense',3,0,'{"folders": ["train/", "test/"], "excluded": ["*.gif"], "between": ["train/", "test/"]}');
CREATE TABLE rank_seeds (       -- what each kind's pairs are ranked by, since its first draw
        kind TEXT PRIMARY KEY,
        seed INTEGER NOT NULL
    , aimed INTEGER NOT NULL DEFAULT 0) WITHOUT ROWID;
INSERT INTO "rank_seeds" VALUES('image 6621bb3d23f7acc9',1515523334819628451,1);
CREATE TABLE review_rules (     -- what the review last grouped each kind by, as JSON
        kind TEXT PRIMARY KEY,
        rule TEXT NOT NULL
    ) WITHOUT ROWID;
CREATE TABLE seen (             -- the pairs that were drawn or shown under those ranks
        kind TEXT NOT NULL,
        sample TEXT NOT NULL,          -- as `recipe` in draws
        a BLOB NOT NULL,
        b BLOB NOT NULL,
        as_link INTEGER NOT NULL,      -- drawn as a file's link to its representative
        PRIMARY KEY (kind, sample, a, b)
    ) WITHOUT ROWID;
INSERT INTO "seen" VALUES('image 6621bb3d23f7acc9','phash 6621bb3d23f7acc9',X'8180606E47435688AA9254505A4BB45102986D59147A1511C678F815F7A6E738',X'F294F576C055674DF8BEB245699159D333E4D1CB87F97B0320CB4DFF41EB46E1',0);
INSERT INTO "seen" VALUES('image 6621bb3d23f7acc9','phash 6621bb3d23f7acc9',X'89F33A503CBAADAD719AADD52ADAA0BA8222AA045D224CADD00788772D8AC222',X'F11A22CDBA0C568715761CD6AA24082A192DC3B7DE6DC14E6F027BACFD2CE8F2',0);
CREATE TABLE sheets (     -- each contact sheet that a person confirmed
    id INTEGER PRIMARY KEY,
    author TEXT NOT NULL,
    decoys INTEGER NOT NULL,           -- pairs on it that were known to differ
    missed INTEGER NOT NULL,
    counted INTEGER NOT NULL           -- its labels hold only once this is set
);
CREATE TABLE signatures (  -- how the decoders behaved that made a recipe's hashes
    recipe TEXT PRIMARY KEY,           -- absent if imported
    signature TEXT NOT NULL            -- empty if unknown
) WITHOUT ROWID;
INSERT INTO "signatures" VALUES('dense','h264:9b1e0a0a hevc:57f8f7c2 mpeg4:f21673f6 hashing:e70a460e pillow=13.0.0 av=18.1.1');
INSERT INTO "signatures" VALUES('phash','jpeg:d5a05381 png:e57a430d webp:8bf8530a avif:383d5382 heic:b84d1648 hashing:8a936a20 pillow=13.0.0 pillow_heif=1.9.0');
CREATE INDEX choices_by_path ON choices (path);
COMMIT;
