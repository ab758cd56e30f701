PRAGMA application_id = 1667329122;
PRAGMA user_version = 4;
BEGIN TRANSACTION;
CREATE TABLE departed (  -- contents that left their path, and may turn up elsewhere
    content BLOB PRIMARY KEY,
    kind TEXT NOT NULL,
    size INTEGER NOT NULL
) WITHOUT ROWID;
INSERT INTO "departed" VALUES(X'F11A22CDBA0C568715761CD6AA24082A192DC3B7DE6DC14E6F027BACFD2CE8F2','image',1451);
CREATE TABLE draws (            -- the band's pairs up to this rank are in the sample
        recipe TEXT NOT NULL,          -- for videos, followed by the direction
        band INTEGER NOT NULL,         -- its name in calibration/strata.py
        rank INTEGER NOT NULL,         -- in steps of 2**-53, so that a text dump is exact
        PRIMARY KEY (recipe, band)
    ) WITHOUT ROWID;
INSERT INTO "draws" VALUES('phash',0,7483774175276210);
INSERT INTO "draws" VALUES('phash',2,7902475670120384);
INSERT INTO "draws" VALUES('phash',24,3971770279018873);
CREATE TABLE drives (     -- the folders that were mount points at the last scan
    path BLOB PRIMARY KEY
) WITHOUT ROWID;
INSERT INTO "drives" VALUES(X'736D616C6C2F');
CREATE TABLE files (
        path BLOB PRIMARY KEY,
        kind TEXT NOT NULL,
        size INTEGER NOT NULL,
        mtime_ns INTEGER NOT NULL,
        content BLOB,                  -- SHA-256 of the bytes; of the path, if imported
        reason TEXT,                   -- why it was skipped
        ctime_ns INTEGER               -- NULL if listed before format 4
    ) WITHOUT ROWID;
INSERT INTO "files" VALUES(X'302E706E67','image',21762,1798691619959035411,X'F294F576C055674DF8BEB245699159D333E4D1CB87F97B0320CB4DFF41EB46E1',NULL,1798691619959035411);
INSERT INTO "files" VALUES(X'312E706E67','image',21373,1798691619967035411,X'89F33A503CBAADAD719AADD52ADAA0BA8222AA045D224CADD00788772D8AC222',NULL,1798691619967035411);
INSERT INTO "files" VALUES(X'322E706E67','image',22014,1798691619971035411,X'B428AA726F39B382556E1C841EC29AA1BBC26BC4286DBA0304967858B4DEBD88',NULL,1798691619971035411);
INSERT INTO "files" VALUES(X'736D616C6C2F302E6A7067','image',1480,1798691619978752921,X'8180606E47435688AA9254505A4BB45102986D59147A1511C678F815F7A6E738',NULL,1798691619978752921);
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
INSERT INTO "fingerprints" VALUES('phash',X'8180606E47435688AA9254505A4BB45102986D59147A1511C678F815F7A6E738',X'6389059F6E5E91E4',NULL,NULL,80,60);
INSERT INTO "fingerprints" VALUES('phash',X'89F33A503CBAADAD719AADD52ADAA0BA8222AA045D224CADD00788772D8AC222',X'0EEDA3B81611E9E6',NULL,NULL,160,120);
INSERT INTO "fingerprints" VALUES('phash',X'B428AA726F39B382556E1C841EC29AA1BBC26BC4286DBA0304967858B4DEBD88',X'F158991F6D92126D',NULL,NULL,160,120);
INSERT INTO "fingerprints" VALUES('phash',X'F11A22CDBA0C568715761CD6AA24082A192DC3B7DE6DC14E6F027BACFD2CE8F2',X'0EEDA3B8165169E6',NULL,NULL,80,60);
INSERT INTO "fingerprints" VALUES('phash',X'F294F576C055674DF8BEB245699159D333E4D1CB87F97B0320CB4DFF41EB46E1',X'6389059F6E5E91E4',NULL,NULL,160,120);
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
INSERT INTO "labels" VALUES(1,X'89F33A503CBAADAD719AADD52ADAA0BA8222AA045D224CADD00788772D8AC222',X'F11A22CDBA0C568715761CD6AA24082A192DC3B7DE6DC14E6F027BACFD2CE8F2','same','answered from known truth','2026-12-31 04:33:41',0);
INSERT INTO "labels" VALUES(2,X'8180606E47435688AA9254505A4BB45102986D59147A1511C678F815F7A6E738',X'B428AA726F39B382556E1C841EC29AA1BBC26BC4286DBA0304967858B4DEBD88','different','answered from known truth','2026-12-31 04:33:41',0);
INSERT INTO "labels" VALUES(3,X'8180606E47435688AA9254505A4BB45102986D59147A1511C678F815F7A6E738',X'F294F576C055674DF8BEB245699159D333E4D1CB87F97B0320CB4DFF41EB46E1','same','answered from known truth','2026-12-31 04:33:41',0);
INSERT INTO "labels" VALUES(4,X'B428AA726F39B382556E1C841EC29AA1BBC26BC4286DBA0304967858B4DEBD88',X'F294F576C055674DF8BEB245699159D333E4D1CB87F97B0320CB4DFF41EB46E1','different','answered from known truth','2026-12-31 04:33:41',0);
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
INSERT INTO "library" VALUES(X'2F6D65646961',X'2F6D65646961',0,0,'phash',0,4,'dense');
COMMIT;
