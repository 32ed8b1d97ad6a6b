-- Times are microseconds since 1970, in UTC.
--
-- A truth row has a local number (`id`), which people see and which is never used again, and a global
-- id (`gid`), which stored links use. `device` and `seq` say who wrote it last, on a Lamport clock.

CREATE TABLE meta (name TEXT PRIMARY KEY, value ANY NOT NULL) STRICT, WITHOUT ROWID;
INSERT INTO meta VALUES ('device', randomblob(8)), ('seq', 0);

-- Truth

CREATE TABLE documents (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    gid BLOB NOT NULL UNIQUE,               -- from the scope and the content
    device BLOB NOT NULL,
    seq INTEGER NOT NULL,
    scope TEXT NOT NULL,
    kind TEXT NOT NULL,
    thread TEXT,
    added INTEGER NOT NULL,
    outdated INTEGER NOT NULL DEFAULT 0     -- no origin is left, but one of its chunks is cited
) STRICT;

CREATE TABLE chunks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    gid BLOB NOT NULL UNIQUE,
    device BLOB NOT NULL,
    seq INTEGER NOT NULL,
    scope TEXT NOT NULL,
    document INTEGER NOT NULL REFERENCES documents,
    position INTEGER NOT NULL,
    -- Neighbours share `thread`, and follow each other by (turn, document, position).
    thread INTEGER NOT NULL,
    turn INTEGER NOT NULL,
    outdated INTEGER NOT NULL DEFAULT 0,    -- replaced in its source, and kept because it is cited
    time INTEGER NOT NULL,                  -- when it happened, not when it was added
    author TEXT,
    app TEXT,
    title TEXT,
    url TEXT,
    ref TEXT,
    heading TEXT,
    page INTEGER,
    text TEXT NOT NULL
) STRICT;
CREATE INDEX chunks_by_document ON chunks (document);
CREATE INDEX chunks_by_time ON chunks (scope, time);
CREATE INDEX chunks_in_order ON chunks (thread, turn, document, position) WHERE NOT outdated;

-- A file or URL that was added. Records given directly belong to the source with an empty location.
CREATE TABLE sources (
    id INTEGER PRIMARY KEY,
    scope TEXT NOT NULL,
    location TEXT NOT NULL,
    version BLOB NOT NULL,                  -- a digest of the bytes that were last read
    whole INTEGER NOT NULL,                 -- whether all of that version was stored
    UNIQUE (location, scope)
) STRICT;

CREATE TABLE origins (
    source INTEGER NOT NULL REFERENCES sources,
    key TEXT NOT NULL,                      -- the document's place in its source
    document INTEGER NOT NULL REFERENCES documents,
    version BLOB NOT NULL,                  -- of the source, when the document was last seen there
    PRIMARY KEY (source, key)
) STRICT, WITHOUT ROWID;
CREATE INDEX origins_by_document ON origins (document);

CREATE TABLE chats (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    gid BLOB NOT NULL UNIQUE,
    device BLOB NOT NULL,
    seq INTEGER NOT NULL,
    scope TEXT NOT NULL,
    confined INTEGER NOT NULL,              -- if not, it is the owner's and may quote any scope
    time INTEGER NOT NULL
) STRICT;

CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    gid BLOB NOT NULL UNIQUE,
    device BLOB NOT NULL,
    seq INTEGER NOT NULL,
    chat BLOB NOT NULL REFERENCES chats (gid),
    role TEXT NOT NULL,
    time INTEGER NOT NULL,
    text TEXT NOT NULL                      -- a citation is [[N]]: the link with that `citation`
) STRICT;
CREATE INDEX messages_by_chat ON messages (chat);

-- What each thing written from memory read, by global id.
CREATE TABLE links (
    reader BLOB NOT NULL,
    read BLOB NOT NULL,
    citation INTEGER,                       -- its place among the reader's citations, if it is cited
    PRIMARY KEY (reader, read)
) STRICT, WITHOUT ROWID;
CREATE INDEX links_by_read ON links (read, citation);

-- This device's own

CREATE TABLE outbound (
    id INTEGER PRIMARY KEY,
    scope TEXT NOT NULL,
    time INTEGER NOT NULL,
    purpose TEXT NOT NULL,
    url TEXT NOT NULL
) STRICT;

-- Derived. `reindex` rebuilds all of it.

-- It holds the terms that it indexed, so a row can be removed exactly even after the stemmer has changed.
CREATE VIRTUAL TABLE keywords USING fts5 (body, context, tokenize = "ascii tokenchars '+#'", columnsize = 0);
INSERT INTO keywords (keywords, rank) VALUES ('secure-delete', 1);
CREATE VIRTUAL TABLE keyword_instances USING fts5vocab (keywords, instance);

CREATE TABLE vectors (chunk INTEGER PRIMARY KEY, vector BLOB NOT NULL) STRICT;

-- A chunk that is queued again gets a new ticket, which voids a vector computed under the old one.
CREATE TABLE unembedded (ticket INTEGER PRIMARY KEY AUTOINCREMENT, chunk INTEGER NOT NULL UNIQUE) STRICT;

-- Fixed-width rows by chunk number, which processes keep in RAM. A rewritten block gets a higher version.
CREATE TABLE blocks (
    version INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    number INTEGER NOT NULL,
    data BLOB NOT NULL,
    UNIQUE (kind, number)
) STRICT;

-- The numbers that stand for scopes, authors and apps in those rows.
CREATE TABLE labels (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    name TEXT NOT NULL,
    UNIQUE (kind, name)
) STRICT;
