PRAGMA application_id = 1667329122;
PRAGMA user_version = 13;
BEGIN TRANSACTION;
CREATE TABLE choices (          -- what a person chose for the files of a group
        grouping BLOB NOT NULL,        -- SHA-256 of all the group's paths and contents
        path BLOB NOT NULL,
        choice TEXT,                   -- keep or remove; NULL while undecided
        stamp TEXT NOT NULL,           -- the file's digest at that time; see `Marks`
        rule TEXT NOT NULL,            -- what made the group; empty if chosen before format 8
        PRIMARY KEY (grouping, path)
    ) WITHOUT ROWID;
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
INSERT INTO "draws" VALUES('phash a3a6fcde patches',0,6066045688773305,'image');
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
INSERT INTO "files" VALUES(X'302E6A7067','image',8767,1798908684687154330,X'F7C7CE349526430C506B758DCD4BA6A8EBA600647D7B382B1D8D0D9EEE2F7B9C',NULL,1798908684687154330);
INSERT INTO "files" VALUES(X'302E706E67','image',41563,1798908684668838450,X'44ACCAD82560A72F1AD6BD234C0A93ACC81472D2CA6DC4F5E2DCFEC426C1C6E8',NULL,1798908684668838450);
INSERT INTO "files" VALUES(X'312E6A7067','image',10401,1798908684720341120,X'905D6D18CF50FCCE9EB98C9EDC953C654EBDC8F8D0662D7457DE3CEE9F625656',NULL,1798908684720341120);
INSERT INTO "files" VALUES(X'312E706E67','image',40307,1798908684708838450,X'01B25827B975F2CF7E559480F85BA7A2F1A4FDA81BCC0CF2269AE4626539F61B',NULL,1798908684708838450);
INSERT INTO "files" VALUES(X'322E6A7067','image',9080,1798908684758044390,X'6DD12F9FF42A8AB5CA2AD4E865FFF71FEB90AEF085BB981E847C78CBE9DF84C9',NULL,1798908684758044390);
INSERT INTO "files" VALUES(X'322E706E67','image',39149,1798908684752838450,X'FA84C22DDD37A9BF7746D2D2F106BBF4F89D808DEE2E0CE635053D7F7BB582C2',NULL,1798908684752838450);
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
INSERT INTO "fingerprints" VALUES('phash',X'01B25827B975F2CF7E559480F85BA7A2F1A4FDA81BCC0CF2269AE4626539F61B',X'4EE7E790210B9DAC',NULL,NULL,320,240);
INSERT INTO "fingerprints" VALUES('phash',X'44ACCAD82560A72F1AD6BD234C0A93ACC81472D2CA6DC4F5E2DCFEC426C1C6E8',X'F8890DF70E8599E1',NULL,NULL,320,240);
INSERT INTO "fingerprints" VALUES('phash',X'6DD12F9FF42A8AB5CA2AD4E865FFF71FEB90AEF085BB981E847C78CBE9DF84C9',X'C0851C7A32F9DF8A',NULL,NULL,240,180);
INSERT INTO "fingerprints" VALUES('phash',X'905D6D18CF50FCCE9EB98C9EDC953C654EBDC8F8D0662D7457DE3CEE9F625656',X'AC4FE79350AD36A0',NULL,NULL,240,180);
INSERT INTO "fingerprints" VALUES('phash',X'F7C7CE349526430C506B758DCD4BA6A8EBA600647D7B382B1D8D0D9EEE2F7B9C',X'8DFB3D4271A85383',NULL,NULL,240,180);
INSERT INTO "fingerprints" VALUES('phash',X'FA84C22DDD37A9BF7746D2D2F106BBF4F89D808DEE2E0CE635053D7F7BB582C2',X'F1294F5E3D10C15E',NULL,NULL,320,240);
CREATE TABLE fits (         -- the frozen weights of a verified rule, as in store/fits.py
    recipe TEXT NOT NULL,
    similar_is_same INTEGER NOT NULL,
    weights TEXT NOT NULL,             -- as JSON
    radius INTEGER NOT NULL,
    labels INTEGER NOT NULL,
    duplicates INTEGER NOT NULL,
    pictures INTEGER NOT NULL,
    PRIMARY KEY (recipe, similar_is_same)
) WITHOUT ROWID;
INSERT INTO "fits" VALUES('phash+patches',0,'{"bias": -5.22, "distance": -0.27, "pixels": 0.39, "detail": 0.36, "worst_part": 0.85, "colour": -0.27, "times_differ": -4.0, "same_size": 0.3, "same_size_and_encoding": -3.8, "page": -1.7, "same_encoding": -0.9, "outlines": 3.16, "addition": 3.2, "rivalry": -0.3, "rivalry_in_place": -3.6, "blur": 2.0, "apart": -2.0, "reoriented": -0.3, "usual_part": 1.07}',24,3,3,6);
INSERT INTO "fits" VALUES('phash+patches',1,'{"bias": -5.22, "distance": -0.27, "pixels": 0.39, "detail": 0.36, "worst_part": 0.85, "colour": -0.27, "times_differ": -4.0, "same_size": 0.3, "same_size_and_encoding": -3.8, "page": -1.7, "same_encoding": -0.9, "outlines": 3.16, "addition": 3.2, "rivalry": -0.3, "rivalry_in_place": -3.6, "blur": 2.0, "apart": -2.0, "reoriented": -0.3, "usual_part": 1.07}',24,3,3,6);
CREATE TABLE frames (           -- little-endian arrays, as in stats/draws.py
        kind TEXT NOT NULL,
        sample TEXT NOT NULL,
        keys BLOB NOT NULL,            -- 8 bytes for each item
        checksums BLOB NOT NULL,       -- 4 bytes for each item
        pairs BLOB NOT NULL,           -- 8 bytes for each setting
        PRIMARY KEY (kind, sample)
    );
INSERT INTO "frames" VALUES('image','phash a3a6fcde patches',X'F7C7CE349526430C44ACCAD82560A72F905D6D18CF50FCCE01B25827B975F2CF6DD12F9FF42A8AB5FA84C22DDD37A9BF',X'37297DB0C1AD0762CCAD03F22BA7214A1EAC26E91167BE35',X'030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000030000000000000003000000000000000300000000000000');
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
INSERT INTO "labels" VALUES(1,X'6DD12F9FF42A8AB5CA2AD4E865FFF71FEB90AEF085BB981E847C78CBE9DF84C9',X'FA84C22DDD37A9BF7746D2D2F106BBF4F89D808DEE2E0CE635053D7F7BB582C2','same','answered from known truth','2027-01-02 16:51:28',0,'',0,NULL);
INSERT INTO "labels" VALUES(2,X'44ACCAD82560A72F1AD6BD234C0A93ACC81472D2CA6DC4F5E2DCFEC426C1C6E8',X'F7C7CE349526430C506B758DCD4BA6A8EBA600647D7B382B1D8D0D9EEE2F7B9C','same','answered from known truth','2027-01-02 16:51:28',0,'',0,NULL);
INSERT INTO "labels" VALUES(3,X'01B25827B975F2CF7E559480F85BA7A2F1A4FDA81BCC0CF2269AE4626539F61B',X'905D6D18CF50FCCE9EB98C9EDC953C654EBDC8F8D0662D7457DE3CEE9F625656','same','answered from known truth','2027-01-02 16:51:28',0,'',0,NULL);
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
        hash_only INTEGER              -- whether pictures were last labelled for a plain th
    , selection TEXT NOT NULL DEFAULT '{}', patches INTEGER NOT NULL DEFAULT 0);
INSERT INTO "library" VALUES(X'2F6D65646961',X'2F6D65646961',0,0,'phash',0,6,'dense',4,0,'{"folders": [""], "excluded": [], "between": null}',1);
CREATE TABLE rank_seeds (       -- what each kind's pairs are ranked by, since its first draw
        kind TEXT PRIMARY KEY,
        seed INTEGER NOT NULL
    ) WITHOUT ROWID;
INSERT INTO "rank_seeds" VALUES('image',128187415042132342);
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
INSERT INTO "seen" VALUES('image','phash a3a6fcde patches',X'01B25827B975F2CF7E559480F85BA7A2F1A4FDA81BCC0CF2269AE4626539F61B',X'905D6D18CF50FCCE9EB98C9EDC953C654EBDC8F8D0662D7457DE3CEE9F625656',0);
INSERT INTO "seen" VALUES('image','phash a3a6fcde patches',X'44ACCAD82560A72F1AD6BD234C0A93ACC81472D2CA6DC4F5E2DCFEC426C1C6E8',X'F7C7CE349526430C506B758DCD4BA6A8EBA600647D7B382B1D8D0D9EEE2F7B9C',0);
INSERT INTO "seen" VALUES('image','phash a3a6fcde patches',X'6DD12F9FF42A8AB5CA2AD4E865FFF71FEB90AEF085BB981E847C78CBE9DF84C9',X'FA84C22DDD37A9BF7746D2D2F106BBF4F89D808DEE2E0CE635053D7F7BB582C2',0);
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
INSERT INTO "signatures" VALUES('dense','h264:9b1e0a0a hevc:57f8f7c2 mpeg4:f21673f6 hashing:e70a460e calib:2 pillow=13.0.0 av=18.1.1 calib=1');
INSERT INTO "signatures" VALUES('phash','jpeg:d5a05381 png:e57a430d webp:8bf8530a avif:383d5382 heic:b84d1648 hashing:8a936a20 calib:2 pillow=13.0.0 pillow_heif=1.9.0 calib=1');
CREATE INDEX choices_by_path ON choices (path);
COMMIT;
