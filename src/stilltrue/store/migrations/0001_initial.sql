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
    dated INTEGER NOT NULL,                 -- whether its source states its time
    revision INTEGER,                       -- of a calendar's series. The highest in a thread replaces the rest
    added INTEGER NOT NULL,
    outdated INTEGER NOT NULL DEFAULT 0     -- no origin is left, but one of its chunks is kept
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
    outdated INTEGER NOT NULL DEFAULT 0,    -- replaced in its source, and kept for a citation or an observation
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
CREATE INDEX chunks_by_document ON chunks (document, position);
CREATE INDEX chunks_by_time ON chunks (scope, time);
CREATE INDEX chunks_in_order ON chunks (thread, turn, document, position) WHERE NOT outdated;

-- A file or URL that was added. Records given directly belong to the source with an empty location.
CREATE TABLE sources (
    id INTEGER PRIMARY KEY,
    scope TEXT NOT NULL,
    location TEXT NOT NULL,
    version BLOB NOT NULL,                  -- a digest of the bytes that were last read, then one of how
    whole INTEGER NOT NULL,                 -- whether all of that version was stored
    elsewhere INTEGER NOT NULL DEFAULT 0,   -- another device read it. It names an origin, and holds nothing
    UNIQUE (location, scope, elsewhere)
) STRICT;

CREATE TABLE origins (
    source INTEGER NOT NULL REFERENCES sources,
    key TEXT NOT NULL,                      -- the document's place in its source
    document INTEGER NOT NULL REFERENCES documents,
    version BLOB NOT NULL,                  -- of the source, when the document was last seen there
    PRIMARY KEY (source, key)
) STRICT, WITHOUT ROWID;
CREATE INDEX origins_by_document ON origins (document);

-- One source's word at one time. What it says is never edited.
CREATE TABLE observations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    gid BLOB NOT NULL UNIQUE,
    device BLOB NOT NULL,
    seq INTEGER NOT NULL,
    scope TEXT NOT NULL,
    chunk BLOB NOT NULL REFERENCES chunks (gid),
    act TEXT NOT NULL,
    subject TEXT,                           -- as given, like the next two. A note has none of the three
    attribute TEXT,
    value TEXT,
    sentence TEXT NOT NULL,
    kind TEXT,
    many INTEGER NOT NULL,
    source TEXT NOT NULL,
    trust TEXT NOT NULL,
    confidence REAL NOT NULL,
    time INTEGER NOT NULL,                  -- when it was true
    added INTEGER NOT NULL,                 -- when it was learnt
    target BLOB,                            -- the observation that it is about, or that takes a retracted value's place
    beside INTEGER NOT NULL                 -- it, or its target, joins what holds without replacing it
) STRICT;
CREATE INDEX observations_by_chunk ON observations (chunk);
CREATE INDEX observations_by_target ON observations (target) WHERE target IS NOT NULL;

CREATE TABLE aliases (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    gid BLOB NOT NULL UNIQUE,
    device BLOB NOT NULL,
    seq INTEGER NOT NULL,
    scope TEXT NOT NULL,
    part TEXT NOT NULL,                     -- subject or attribute
    name TEXT NOT NULL,
    means TEXT NOT NULL
) STRICT;

-- A fact was cited or opened. It points at an observation, since a fact is only derived.
CREATE TABLE uses (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    gid BLOB NOT NULL UNIQUE,
    device BLOB NOT NULL,
    seq INTEGER NOT NULL,
    observation BLOB NOT NULL REFERENCES observations (gid) ON DELETE CASCADE,
    time INTEGER NOT NULL
) STRICT;
CREATE INDEX uses_by_observation ON uses (observation, time);

-- All that is left of what was erased: a hash under an erasure key.
CREATE TABLE erasures (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    gid BLOB NOT NULL UNIQUE,
    device BLOB NOT NULL,
    seq INTEGER NOT NULL,
    elsewhere INTEGER NOT NULL DEFAULT 0    -- it came from another device
) STRICT;

-- There are several if devices erased something before they first met.
CREATE TABLE erasure_keys (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    gid BLOB NOT NULL UNIQUE,               -- the key itself
    device BLOB NOT NULL,
    seq INTEGER NOT NULL
) STRICT;

CREATE TABLE chats (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    gid BLOB NOT NULL UNIQUE,
    device BLOB NOT NULL,
    seq INTEGER NOT NULL,
    scope TEXT NOT NULL,
    confined INTEGER NOT NULL,              -- if not, it is the owner's and may quote any scope
    time INTEGER NOT NULL,
    title TEXT                              -- if it was given one
) STRICT;

CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    gid BLOB NOT NULL UNIQUE,
    device BLOB NOT NULL,
    seq INTEGER NOT NULL,
    chat BLOB NOT NULL REFERENCES chats (gid),
    turn INTEGER NOT NULL,                  -- from its question's `seq`. A chat is in order of (turn, device, seq)
    role TEXT NOT NULL,                     -- user, assistant, or summary: of the messages that it read
    time INTEGER NOT NULL,
    intent TEXT,                            -- of the turn, on its answer
    cited INTEGER NOT NULL DEFAULT 0,       -- how many facts it cited while prefetch was on
    warm INTEGER NOT NULL DEFAULT 0,        -- how many of those had been prefetched
    text TEXT NOT NULL,                     -- a citation is [[N]]: the link with that `citation`
    outside TEXT                            -- a JSON list of the web and query results that it cites
) STRICT;
CREATE INDEX messages_by_chat ON messages (chat, turn, device, seq);

-- What each thing written from memory read, by global id.
CREATE TABLE links (
    reader BLOB NOT NULL,
    read BLOB NOT NULL,
    citation INTEGER,                       -- its place among the reader's citations, if it is cited
    PRIMARY KEY (reader, read)
) STRICT, WITHOUT ROWID;
CREATE INDEX links_by_read ON links (read, citation);

-- What an answer found, for a follow-up to point at. Unlike a link, it need not have shaped the text.
CREATE TABLE found (
    message BLOB NOT NULL REFERENCES messages (gid) ON DELETE CASCADE,
    place INTEGER NOT NULL,
    gid BLOB NOT NULL,                      -- of a chunk or an observation
    shown INTEGER NOT NULL,
    PRIMARY KEY (message, place)
) STRICT, WITHOUT ROWID;

-- A feed is one query to one service. From `since`, its replies had this chunk as the place or section `key`.
CREATE TABLE contents (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    feed BLOB NOT NULL,
    key TEXT NOT NULL,
    chunk BLOB NOT NULL REFERENCES chunks (gid) ON DELETE CASCADE,
    since INTEGER NOT NULL,
    until INTEGER,
    device BLOB NOT NULL,
    seq INTEGER NOT NULL,
    UNIQUE (feed, key, chunk)
) STRICT;
CREATE INDEX contents_by_chunk ON contents (chunk);

-- A whole reply, or a 304. It confirms what its feed held then.
CREATE TABLE fetches (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    gid BLOB NOT NULL UNIQUE,
    device BLOB NOT NULL,
    seq INTEGER NOT NULL,
    scope TEXT NOT NULL,
    feed BLOB NOT NULL,
    time INTEGER NOT NULL
) STRICT;
CREATE INDEX fetches_by_feed ON fetches (feed, time);

CREATE TABLE destinations (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    gid BLOB NOT NULL UNIQUE,
    device BLOB NOT NULL,
    seq INTEGER NOT NULL,
    scope TEXT NOT NULL,
    time INTEGER NOT NULL,
    body TEXT NOT NULL                      -- JSON: an `Area` of store/trips.py
) STRICT;

CREATE TABLE trips (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    gid BLOB NOT NULL UNIQUE,
    device BLOB NOT NULL,
    seq INTEGER NOT NULL,
    scope TEXT NOT NULL,
    time INTEGER NOT NULL,
    body TEXT NOT NULL                      -- JSON: a `Journey` of store/trips.py
) STRICT;

-- This device's own

-- A request to act. It is erased with its message, which is linked to all that it read.
CREATE TABLE tasks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    message BLOB NOT NULL UNIQUE REFERENCES messages (gid) ON DELETE CASCADE,
    reply BLOB REFERENCES messages (gid) ON DELETE CASCADE,
    workspace TEXT NOT NULL,
    status TEXT NOT NULL,
    account TEXT NOT NULL                   -- JSON: its parts, usage and notes
) STRICT;
CREATE INDEX tasks_by_reply ON tasks (reply);

-- A call of a tool, written before it is made.
CREATE TABLE actions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    task INTEGER NOT NULL REFERENCES tasks ON DELETE CASCADE,
    time INTEGER NOT NULL,
    part TEXT,
    tool TEXT NOT NULL,
    subject TEXT NOT NULL DEFAULT '',
    arguments TEXT NOT NULL,
    decision TEXT,
    result TEXT,
    failed INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX actions_by_task ON actions (task);

CREATE TABLE changes (
    id INTEGER PRIMARY KEY,
    task INTEGER NOT NULL REFERENCES tasks ON DELETE CASCADE,
    path TEXT NOT NULL,
    after BLOB NOT NULL,                    -- a digest of what was written
    undone INTEGER NOT NULL DEFAULT 0,
    before BLOB                             -- null if there was no such file
) STRICT;
CREATE INDEX changes_by_task ON changes (task);

-- What a task had remembered. It may rest on anything that the task read.
CREATE TABLE statements (
    task INTEGER NOT NULL REFERENCES tasks ON DELETE CASCADE,
    chunk INTEGER NOT NULL REFERENCES chunks ON DELETE CASCADE,
    PRIMARY KEY (chunk, task)
) STRICT, WITHOUT ROWID;

-- A chat's permissions.
CREATE TABLE rules (
    id INTEGER PRIMARY KEY,
    chat BLOB NOT NULL REFERENCES chats (gid) ON DELETE CASCADE,
    workspace TEXT NOT NULL,
    ruling TEXT NOT NULL,
    tool TEXT NOT NULL,
    pattern TEXT NOT NULL,                  -- empty for all of the tool
    granted INTEGER REFERENCES tasks ON DELETE CASCADE          -- if in answer to that task's question
) STRICT;

-- How the last try at a feed went.
CREATE TABLE tries (
    feed BLOB PRIMARY KEY,
    conditions TEXT NOT NULL,               -- JSON: the headers with which to ask whether it has changed
    due INTEGER NOT NULL,
    failures INTEGER NOT NULL,
    error TEXT
) STRICT, WITHOUT ROWID;

-- What Nominatim said that a name may mean.
CREATE TABLE lookups (
    scope TEXT NOT NULL,
    name TEXT NOT NULL,
    time INTEGER NOT NULL,
    reply TEXT NOT NULL,
    PRIMARY KEY (scope, name)
) STRICT;

CREATE TABLE tiles (
    id INTEGER PRIMARY KEY,
    url TEXT NOT NULL UNIQUE,
    type TEXT NOT NULL,
    time INTEGER NOT NULL,
    conditions TEXT NOT NULL,
    data BLOB NOT NULL
) STRICT;

CREATE TABLE watches (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    scope TEXT NOT NULL,
    confined INTEGER NOT NULL,              -- if not, a project's transcripts go to the project's scope
    location TEXT NOT NULL,
    slot TEXT NOT NULL,                     -- the subject and attribute that a page is tied to, or empty
    options TEXT NOT NULL,                  -- JSON
    checked INTEGER,
    succeeded INTEGER,
    due INTEGER NOT NULL,
    failures INTEGER NOT NULL,              -- in a row
    error TEXT,
    seen TEXT NOT NULL,                     -- JSON: a page's validators, a folder's disk, a slot's last observation
    UNIQUE (scope, location, slot)
) STRICT;

CREATE TABLE usage (
    scope TEXT NOT NULL,
    model TEXT NOT NULL,
    calls INTEGER NOT NULL,
    input INTEGER NOT NULL,                 -- tokens, like the next
    output INTEGER NOT NULL,
    PRIMARY KEY (scope, model)
) STRICT, WITHOUT ROWID;

CREATE TABLE outbound (
    id INTEGER PRIMARY KEY,
    scope TEXT NOT NULL,
    time INTEGER NOT NULL,
    purpose TEXT NOT NULL,
    url TEXT NOT NULL,
    count INTEGER NOT NULL DEFAULT 1        -- an hour's requests to sync share a row
) STRICT;

-- What assistants read.
CREATE TABLE reads (
    id INTEGER PRIMARY KEY,
    scope TEXT NOT NULL,                    -- 'all' for one that is not confined
    time INTEGER NOT NULL,
    assistant TEXT NOT NULL,
    tool TEXT NOT NULL,
    query TEXT,
    ids TEXT NOT NULL                       -- a JSON list, such as ["chunk_12", "fact_3"]
) STRICT;

-- The repository that a project's scope belongs to, so that another of the same name gets its own.
CREATE TABLE repositories (
    scope TEXT PRIMARY KEY,
    folder TEXT NOT NULL,
    origin BLOB                             -- a digest of the address that it was cloned from
) STRICT, WITHOUT ROWID;

-- What the recorder must not see, besides what it never does.
CREATE TABLE exclusions (kind TEXT NOT NULL, pattern TEXT NOT NULL, PRIMARY KEY (kind, pattern)) STRICT, WITHOUT ROWID;

-- When a stretch of screen had the focus.
CREATE TABLE spans (
    document INTEGER NOT NULL REFERENCES documents ON DELETE CASCADE,
    start INTEGER NOT NULL,
    end INTEGER NOT NULL,
    PRIMARY KEY (document, start)
) STRICT, WITHOUT ROWID;
CREATE INDEX spans_by_end ON spans (end);

-- One monitor at one time.
CREATE TABLE frames (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    scope TEXT NOT NULL,
    time INTEGER NOT NULL,
    monitor TEXT NOT NULL,
    width INTEGER NOT NULL,
    height INTEGER NOT NULL,
    document INTEGER REFERENCES documents ON DELETE SET NULL    -- of its foremost window
) STRICT;
CREATE INDEX frames_by_time ON frames (time);
CREATE INDEX frames_by_document ON frames (document);

CREATE TABLE pictures (
    frame INTEGER PRIMARY KEY REFERENCES frames ON DELETE CASCADE,
    base INTEGER REFERENCES pictures ON DELETE CASCADE,         -- it holds only what differs from this one
    data BLOB NOT NULL
) STRICT;
CREATE INDEX pictures_by_base ON pictures (base);

-- The app asks for these every second, and a year has millions of frames.
CREATE TABLE frame_counts (scope TEXT PRIMARY KEY, frames INTEGER NOT NULL) STRICT, WITHOUT ROWID;
INSERT INTO meta VALUES ('picture bytes', 0);
CREATE TRIGGER frame_added AFTER INSERT ON frames BEGIN
    INSERT INTO frame_counts VALUES (new.scope, 1) ON CONFLICT DO UPDATE SET frames = frames + 1;
END;
CREATE TRIGGER frame_deleted AFTER DELETE ON frames BEGIN
    UPDATE frame_counts SET frames = frames - 1 WHERE scope = old.scope;
    DELETE FROM frame_counts WHERE frames = 0;
END;
CREATE TRIGGER picture_added AFTER INSERT ON pictures BEGIN
    UPDATE meta SET value = value + length(new.data) WHERE name = 'picture bytes';
END;
CREATE TRIGGER picture_deleted AFTER DELETE ON pictures BEGIN
    UPDATE meta SET value = value - length(old.data) WHERE name = 'picture bytes';
END;

-- A frame shows some of a chunk, so its picture goes when the chunk is erased.
CREATE TABLE sightings (
    chunk INTEGER NOT NULL REFERENCES chunks ON DELETE CASCADE,
    frame INTEGER NOT NULL REFERENCES frames ON DELETE CASCADE,
    PRIMARY KEY (chunk, frame)
) STRICT, WITHOUT ROWID;
CREATE INDEX sightings_by_frame ON sightings (frame);

-- Where a chunk's words were, in the frame in which each was first read.
CREATE TABLE boxes (
    chunk INTEGER NOT NULL REFERENCES chunks ON DELETE CASCADE,
    frame INTEGER NOT NULL REFERENCES frames ON DELETE CASCADE,
    lines BLOB NOT NULL,                    -- JSON, deflated: for each line, each word with its four sides
    UNIQUE (chunk, frame)
) STRICT;
CREATE INDEX boxes_by_frame ON boxes (frame);

-- Sync. docs/sync.md explains it.

-- The truth rows that were written or deleted since they were last given a version, in order.
CREATE TABLE changed (id INTEGER PRIMARY KEY, kind TEXT NOT NULL, number INTEGER NOT NULL, UNIQUE (kind, number)) STRICT;
CREATE VIEW noting AS SELECT kind, number FROM changed;
CREATE TRIGGER noted INSTEAD OF INSERT ON noting WHEN EXISTS (SELECT 1 FROM meta WHERE name = 'sync naming') BEGIN
    INSERT INTO changed (kind, number) VALUES (new.kind, new.number) ON CONFLICT DO NOTHING;
END;
CREATE TRIGGER erasure_keys_insert AFTER INSERT ON erasure_keys BEGIN INSERT INTO noting VALUES ('erasure_keys', new.id); END;
CREATE TRIGGER erasures_insert AFTER INSERT ON erasures BEGIN INSERT INTO noting VALUES ('erasures', new.id); END;
CREATE TRIGGER erasures_delete AFTER DELETE ON erasures BEGIN INSERT INTO noting VALUES ('erasures', old.id); END;
CREATE TRIGGER aliases_insert AFTER INSERT ON aliases BEGIN INSERT INTO noting VALUES ('aliases', new.id); END;
CREATE TRIGGER aliases_delete AFTER DELETE ON aliases BEGIN INSERT INTO noting VALUES ('aliases', old.id); END;
CREATE TRIGGER documents_insert AFTER INSERT ON documents BEGIN INSERT INTO noting VALUES ('documents', new.id); END;
CREATE TRIGGER documents_update AFTER UPDATE ON documents BEGIN INSERT INTO noting VALUES ('documents', new.id); END;
CREATE TRIGGER documents_delete AFTER DELETE ON documents BEGIN INSERT INTO noting VALUES ('documents', old.id); END;
CREATE TRIGGER chunks_insert AFTER INSERT ON chunks BEGIN INSERT INTO noting VALUES ('chunks', new.id); END;
CREATE TRIGGER chunks_update AFTER UPDATE ON chunks BEGIN INSERT INTO noting VALUES ('chunks', new.id); END;
CREATE TRIGGER chunks_delete AFTER DELETE ON chunks BEGIN INSERT INTO noting VALUES ('chunks', old.id); END;
CREATE TRIGGER observations_insert AFTER INSERT ON observations BEGIN INSERT INTO noting VALUES ('observations', new.id); END;
CREATE TRIGGER observations_update AFTER UPDATE ON observations BEGIN INSERT INTO noting VALUES ('observations', new.id); END;
CREATE TRIGGER observations_delete AFTER DELETE ON observations BEGIN INSERT INTO noting VALUES ('observations', old.id); END;
CREATE TRIGGER uses_insert AFTER INSERT ON uses BEGIN INSERT INTO noting VALUES ('uses', new.id); END;
CREATE TRIGGER uses_delete AFTER DELETE ON uses BEGIN INSERT INTO noting VALUES ('uses', old.id); END;
CREATE TRIGGER contents_insert AFTER INSERT ON contents BEGIN INSERT INTO noting VALUES ('contents', new.id); END;
CREATE TRIGGER contents_update AFTER UPDATE ON contents BEGIN INSERT INTO noting VALUES ('contents', new.id); END;
CREATE TRIGGER contents_delete AFTER DELETE ON contents BEGIN INSERT INTO noting VALUES ('contents', old.id); END;
CREATE TRIGGER fetches_insert AFTER INSERT ON fetches BEGIN INSERT INTO noting VALUES ('fetches', new.id); END;
CREATE TRIGGER fetches_delete AFTER DELETE ON fetches BEGIN INSERT INTO noting VALUES ('fetches', old.id); END;
CREATE TRIGGER chats_insert AFTER INSERT ON chats BEGIN INSERT INTO noting VALUES ('chats', new.id); END;
CREATE TRIGGER chats_update AFTER UPDATE ON chats BEGIN INSERT INTO noting VALUES ('chats', new.id); END;
CREATE TRIGGER chats_delete AFTER DELETE ON chats BEGIN INSERT INTO noting VALUES ('chats', old.id); END;
CREATE TRIGGER messages_insert AFTER INSERT ON messages BEGIN INSERT INTO noting VALUES ('messages', new.id); END;
CREATE TRIGGER messages_delete AFTER DELETE ON messages BEGIN INSERT INTO noting VALUES ('messages', old.id); END;
CREATE TRIGGER destinations_insert AFTER INSERT ON destinations BEGIN INSERT INTO noting VALUES ('destinations', new.id); END;
CREATE TRIGGER destinations_update AFTER UPDATE ON destinations BEGIN INSERT INTO noting VALUES ('destinations', new.id); END;
CREATE TRIGGER destinations_delete AFTER DELETE ON destinations BEGIN INSERT INTO noting VALUES ('destinations', old.id); END;
CREATE TRIGGER trips_insert AFTER INSERT ON trips BEGIN INSERT INTO noting VALUES ('trips', new.id); END;
CREATE TRIGGER trips_update AFTER UPDATE ON trips BEGIN INSERT INTO noting VALUES ('trips', new.id); END;
CREATE TRIGGER trips_delete AFTER DELETE ON trips BEGIN INSERT INTO noting VALUES ('trips', old.id); END;
CREATE TRIGGER origins_insert AFTER INSERT ON origins BEGIN INSERT INTO noting VALUES ('documents', new.document); END;
CREATE TRIGGER origins_delete AFTER DELETE ON origins BEGIN INSERT INTO noting VALUES ('documents', old.document); END;
CREATE TRIGGER origins_update AFTER UPDATE ON origins WHEN old.document != new.document BEGIN
    INSERT INTO noting VALUES ('documents', old.document), ('documents', new.document);
END;
CREATE TRIGGER links_insert AFTER INSERT ON links BEGIN
    INSERT INTO noting SELECT 'messages', id FROM messages WHERE gid = new.reader;
END;
-- Other devices know a chunk's document by its global id, which an edit changes.
CREATE TRIGGER documents_edit AFTER UPDATE OF gid ON documents WHEN old.gid != new.gid BEGIN
    INSERT INTO noting VALUES ('documents', new.id);
    INSERT INTO noting SELECT 'chunks', id FROM chunks WHERE document = new.id;
END;

-- The latest version of each truth row, and of each that has gone.
CREATE TABLE records (
    id INTEGER PRIMARY KEY,
    name BLOB NOT NULL UNIQUE,              -- a keyed hash of its global id
    kind TEXT NOT NULL,                     -- its table
    number INTEGER,                         -- of its row, while that is here
    version BLOB NOT NULL,                  -- as in store/versions.py
    fate INTEGER NOT NULL,                  -- the version's last byte: 0 lives, 1 dropped, 2 erased
    turn INTEGER,                           -- its place among those to be sent. An erasure's is below 0
    owes INTEGER,                           -- 1: it was sent without a vector. 2: it was withheld, as screen text
    shared INTEGER NOT NULL                 -- the remote has had some version of it
) STRICT;
CREATE INDEX records_by_row ON records (kind, number);
CREATE INDEX records_to_send ON records (turn) WHERE turn NOTNULL;
CREATE INDEX records_owing ON records (owes) WHERE owes NOTNULL;
CREATE INDEX records_dying ON records (fate) WHERE fate AND number NOTNULL;

-- Each device's stream, as far as it has been read.
CREATE TABLE streams (device BLOB PRIMARY KEY, name TEXT NOT NULL, batches INTEGER NOT NULL, time INTEGER NOT NULL) STRICT;

CREATE TABLE batches (
    id INTEGER PRIMARY KEY,
    device BLOB NOT NULL,
    file TEXT NOT NULL,                     -- its number, and whatever Dropbox or the like added to a second copy
    size INTEGER NOT NULL,                  -- in records
    dead INTEGER NOT NULL,                  -- how many of those have a later version
    UNIQUE (device, file)
) STRICT;
CREATE INDEX batches_dead ON batches (dead) WHERE dead;

-- The batches that hold a record's latest version.
CREATE TABLE copies (record INTEGER NOT NULL, batch INTEGER NOT NULL, PRIMARY KEY (record, batch)) STRICT, WITHOUT ROWID;

-- A batch is read again once the record of this name, which some of its own rest on, has come.
CREATE TABLE waits (batch INTEGER NOT NULL, name BLOB NOT NULL, PRIMARY KEY (batch, name)) STRICT, WITHOUT ROWID;

-- Derived. `reindex` rebuilds all of it.

-- It holds the terms that it indexed, so a row can be removed exactly even after the stemmer has changed.
CREATE VIRTUAL TABLE keywords USING fts5 (body, context, tokenize = "ascii tokenchars '+#'", columnsize = 0);
INSERT INTO keywords (keywords, rank) VALUES ('secure-delete', 1);
CREATE VIRTUAL TABLE keyword_instances USING fts5vocab (keywords, instance);

-- Where each observation landed. Subject, attribute and value are keys here: folded, and through the aliases.
CREATE TABLE placings (
    observation INTEGER PRIMARY KEY,
    scope TEXT NOT NULL,
    subject TEXT NOT NULL,
    attribute TEXT NOT NULL,
    value TEXT NOT NULL,
    fact INTEGER,                           -- that it states, confirms or ends
    stands INTEGER                          -- whether what it says still holds. Null if it says nothing itself
) STRICT;
CREATE INDEX placings_by_slot ON placings (subject, attribute, scope, value);
CREATE INDEX placings_by_value ON placings (value, subject, scope);
CREATE INDEX placings_by_fact ON placings (fact);

CREATE TABLE facts (
    id INTEGER PRIMARY KEY,                 -- the number of its first observation
    scope TEXT NOT NULL,
    subject TEXT NOT NULL,
    attribute TEXT NOT NULL,
    value TEXT NOT NULL,
    many INTEGER NOT NULL,
    kind TEXT NOT NULL,
    wording INTEGER NOT NULL,               -- the observation whose words are shown
    own INTEGER NOT NULL,                   -- the user said it about themselves
    start INTEGER NOT NULL,
    end INTEGER,
    confirmed INTEGER NOT NULL,
    changed INTEGER NOT NULL,
    successor BLOB,                         -- the observation that superseded it
    contested INTEGER NOT NULL,
    reason TEXT,
    confidence REAL NOT NULL,
    contradictions INTEGER NOT NULL,
    sources TEXT NOT NULL,                  -- a JSON list
    hits INTEGER NOT NULL DEFAULT 0,
    used INTEGER,
    fetched INTEGER NOT NULL,               -- only feeds gave it
    words TEXT NOT NULL                     -- its terms in `fact_words`
) STRICT;
CREATE INDEX facts_by_slot ON facts (subject, attribute, scope, value);
CREATE INDEX facts_by_kind ON facts (kind, coalesce(used, confirmed)) WHERE end IS NULL AND NOT fetched;

-- Not FTS5, whose look-ups slow down as its segments multiply.
CREATE TABLE fact_words (term TEXT NOT NULL, fact INTEGER NOT NULL, PRIMARY KEY (term, fact)) STRICT, WITHOUT ROWID;

-- The chunks behind something that no longer holds.
CREATE TABLE retired (chunk INTEGER PRIMARY KEY REFERENCES chunks ON DELETE CASCADE) STRICT;

-- Places are many, and are known by their names.
CREATE VIEW embeddable AS SELECT c.id FROM chunks c JOIN documents d ON d.id = c.document WHERE d.kind != 'place';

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
