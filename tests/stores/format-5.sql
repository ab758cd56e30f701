PRAGMA application_id = 1667329122;
PRAGMA user_version = 5;
BEGIN TRANSACTION;
CREATE TABLE departed (  -- contents that left their path, and may turn up elsewhere
    content BLOB PRIMARY KEY,
    kind TEXT NOT NULL,
    size INTEGER NOT NULL
) WITHOUT ROWID;
CREATE TABLE draws (            -- the band's pairs up to this rank are in the sample
        recipe TEXT NOT NULL,          -- for videos, followed by the direction
        band INTEGER NOT NULL,         -- its name in calibration/strata.py
        rank INTEGER NOT NULL,         -- in steps of 2**-53, so that a text dump is exact
        PRIMARY KEY (recipe, band)
    ) WITHOUT ROWID;
INSERT INTO "draws" VALUES('frames-64 larger',0,7271676304236451);
INSERT INTO "draws" VALUES('imported-64',1,501957499141102);
CREATE TABLE drives (     -- the folders that were mount points at the last scan
    path BLOB PRIMARY KEY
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
INSERT INTO "files" VALUES(X'612E6D7034','video',0,0,X'9EB387ACD728B5CB116DC8CC3CC1C571AF6E992768C7825D5B41F88C618EF90A',NULL,0);
INSERT INTO "files" VALUES(X'622E6D7034','video',0,0,X'9663865FCB4DDC35E2C82B6EF1A6B2AE06A5084402AF545D0589A5A8417BA48D',NULL,0);
INSERT INTO "files" VALUES(X'782E6A7067','image',0,0,X'E4EFFCE2701E21B7940AC874661B31ED0A6C5623A0D459A2E0B725F643DA889C',NULL,0);
INSERT INTO "files" VALUES(X'792E6A7067','image',0,0,X'206BFA75A5052F3E0BF110D2834BA5720EF18DF0B6427786BAFD3C4D7EC885D6',NULL,0);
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
INSERT INTO "fingerprints" VALUES('frames-64',X'9663865FCB4DDC35E2C82B6EF1A6B2AE06A5084402AF545D0589A5A8417BA48D',X'0000000021D7D982F8BD10450000803FB8E8CD4EA93D7D0A',2.0,NULL,NULL,NULL);
INSERT INTO "fingerprints" VALUES('frames-64',X'9EB387ACD728B5CB116DC8CC3CC1C571AF6E992768C7825D5B41F88C618EF90A',X'000000005F82C2D9CFEB0FA30000803F21D7D982F8BD104500000040B8E8CD4EA93D7D0A',3.0,NULL,NULL,NULL);
INSERT INTO "fingerprints" VALUES('imported-64',X'206BFA75A5052F3E0BF110D2834BA5720EF18DF0B6427786BAFD3C4D7EC885D6',X'FFFFFFFFFFFFFFFE',NULL,NULL,NULL,NULL);
INSERT INTO "fingerprints" VALUES('imported-64',X'E4EFFCE2701E21B7940AC874661B31ED0A6C5623A0D459A2E0B725F643DA889C',X'FFFFFFFFFFFFFFFF',NULL,NULL,NULL,NULL);
CREATE TABLE kept (     -- the files that a person chose to keep, in each reviewed group
    grouping BLOB NOT NULL,            -- SHA-256 of all the group's paths and contents
    path BLOB NOT NULL,
    PRIMARY KEY (grouping, path)
) WITHOUT ROWID;
CREATE TABLE labels (           -- rows are never deleted; the latest unretracted one holds
        id INTEGER PRIMARY KEY,
        a BLOB NOT NULL,
        b BLOB NOT NULL,
        label TEXT NOT NULL,
        source TEXT NOT NULL,
        time TEXT NOT NULL DEFAULT CURRENT_TIMESTAMP,
        retracted INTEGER NOT NULL DEFAULT 0
    );
INSERT INTO "labels" VALUES(1,X'206BFA75A5052F3E0BF110D2834BA5720EF18DF0B6427786BAFD3C4D7EC885D6',X'E4EFFCE2701E21B7940AC874661B31ED0A6C5623A0D459A2E0B725F643DA889C','same','answered from known truth','2026-12-31 09:10:33',0);
INSERT INTO "labels" VALUES(2,X'9663865FCB4DDC35E2C82B6EF1A6B2AE06A5084402AF545D0589A5A8417BA48D',X'9EB387ACD728B5CB116DC8CC3CC1C571AF6E992768C7825D5B41F88C618EF90A','same','answered from known truth','2026-12-31 09:10:33',0);
CREATE TABLE library (
        origin BLOB NOT NULL,          -- the scanned folder or the imported table
        root BLOB NOT NULL,            -- what paths are relative to
        imported INTEGER NOT NULL,
        sample INTEGER NOT NULL,       -- calib's own sample library
        recipe TEXT NOT NULL,
        seed INTEGER,                  -- fixed by the first draw
        revision INTEGER NOT NULL,     -- rises whenever the files or a recipe change
        video_recipe TEXT NOT NULL DEFAULT 'dense'
    );
INSERT INTO "library" VALUES(X'2F6C6962726172792F742E637376',X'2F6C696272617279',1,0,'imported-64',0,2,'frames-64');
CREATE TABLE signatures (  -- how the decoders behaved that made a recipe's hashes
    recipe TEXT PRIMARY KEY,           -- absent if imported, or last scanned before format 5
    signature TEXT NOT NULL
) WITHOUT ROWID;
INSERT INTO "signatures" VALUES('phash','jpeg:d5a05381 pillow=13.0.0');
COMMIT;
