-- A statement that was read from text retires nothing by its slot. It is judged against each fact that it may concern,
-- and a judgement is an observation `about` the earlier statement, whose `target` is the later one.
ALTER TABLE observations ADD COLUMN about BLOB;
ALTER TABLE observations ADD COLUMN concerns TEXT;      -- null unless it is judged: the attributes that it may change
ALTER TABLE observations ADD COLUMN since INTEGER;      -- when it says that the change was made
CREATE INDEX observations_by_about ON observations (about) WHERE about NOTNULL;
CREATE INDEX observations_judged ON observations (scope, time) WHERE concerns NOTNULL;
CREATE INDEX facts_of_relations ON facts (scope) WHERE subject GLOB '*)';

-- The user's word on a change that was found. The latest review of two chunks counts.
CREATE TABLE reviews (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    gid BLOB NOT NULL UNIQUE,
    device BLOB NOT NULL,
    seq INTEGER NOT NULL,
    scope TEXT NOT NULL,
    old BLOB NOT NULL REFERENCES chunks (gid) ON DELETE CASCADE,
    new BLOB NOT NULL REFERENCES chunks (gid) ON DELETE CASCADE,
    time INTEGER NOT NULL,
    verdict TEXT NOT NULL,                  -- accepted or dismissed
    statement BLOB                          -- the observation that an accepted one made
) STRICT;
CREATE INDEX reviews_by_old ON reviews (old);
CREATE INDEX reviews_by_new ON reviews (new);
CREATE TRIGGER reviews_insert AFTER INSERT ON reviews BEGIN INSERT INTO noting VALUES ('reviews', new.id); END;
CREATE TRIGGER reviews_delete AFTER DELETE ON reviews BEGIN INSERT INTO noting VALUES ('reviews', old.id); END;

-- This device's own: the statements that wait to be judged.
CREATE TABLE unjudged (observation INTEGER PRIMARY KEY REFERENCES observations ON DELETE CASCADE) STRICT;
INSERT INTO unjudged SELECT id FROM observations WHERE act = 'state' AND subject ISNULL;
-- The imported messages that have been read for facts.
CREATE TABLE learnt (document INTEGER PRIMARY KEY REFERENCES documents ON DELETE CASCADE) STRICT;

-- Derived: the passages that seem to change an earlier one. It holds places in their text, and no text.
CREATE TABLE passage_changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    old INTEGER NOT NULL REFERENCES chunks ON DELETE CASCADE,
    new INTEGER NOT NULL REFERENCES chunks ON DELETE CASCADE,
    old_start INTEGER NOT NULL,
    old_end INTEGER NOT NULL,
    new_start INTEGER NOT NULL,
    new_end INTEGER NOT NULL,
    topic_start INTEGER NOT NULL,           -- in the earlier chunk, like the next
    topic_end INTEGER NOT NULL,
    has_ended INTEGER NOT NULL,
    probability REAL NOT NULL,
    UNIQUE (new, old)
) STRICT;
CREATE INDEX passage_changes_by_old ON passage_changes (old);

-- The ranges of chunk numbers that have not been looked through for changes.
CREATE TABLE unexamined (after INTEGER PRIMARY KEY, last INTEGER NOT NULL) STRICT;

ALTER TABLE sources ADD COLUMN changed INTEGER;         -- when its file was last changed
ALTER TABLE sources ADD COLUMN left_out INTEGER NOT NULL DEFAULT 0;     -- how many erased passages it has
ALTER TABLE sources ADD COLUMN replaced_by INTEGER REFERENCES sources ON DELETE SET NULL;  -- its newer version
CREATE INDEX sources_by_version ON sources (version);
CREATE INDEX sources_by_successor ON sources (replaced_by) WHERE replaced_by NOTNULL;
CREATE INDEX documents_of_invitations ON documents (thread) WHERE revision NOTNULL AND instr(thread, '/');
CREATE INDEX chunks_outdated ON chunks (document) WHERE outdated;
-- This device's own: the documents that were stored without some of their text, which may be let in later.
CREATE TABLE filtered (document INTEGER PRIMARY KEY REFERENCES documents ON DELETE CASCADE) STRICT;
-- Format 1 made one document of equal files. They are parted when they are next added.
UPDATE sources SET whole = 0 WHERE id IN (
    SELECT source FROM origins WHERE document IN (
        SELECT document FROM origins JOIN documents d ON d.id = document
        WHERE kind IN ('text', 'html', 'pdf', 'docx', 'picture', 'row') GROUP BY document HAVING count(*) > 1
    )
);

-- The scope of each project, so that another of the same name gets its own. A project has a row for each of its folders.
CREATE TABLE projects (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    gid BLOB NOT NULL UNIQUE,
    device BLOB NOT NULL,
    seq INTEGER NOT NULL,
    project BLOB NOT NULL,                  -- shared by the rows of one project
    scope TEXT NOT NULL,
    name TEXT NOT NULL,
    folder TEXT NOT NULL,
    is_repository INTEGER NOT NULL,
    origin BLOB,                            -- a digest of the address that it was cloned from
    created INTEGER,                        -- when the repository was made, in nanoseconds
    is_chosen INTEGER NOT NULL,             -- the user named the scope
    time INTEGER NOT NULL
) STRICT;
CREATE TRIGGER projects_insert AFTER INSERT ON projects BEGIN INSERT INTO noting VALUES ('projects', new.id); END;
CREATE TRIGGER projects_update AFTER UPDATE ON projects BEGIN INSERT INTO noting VALUES ('projects', new.id); END;
CREATE TRIGGER projects_delete AFTER DELETE ON projects BEGIN INSERT INTO noting VALUES ('projects', old.id); END;
INSERT INTO projects
SELECT NULL, randomblob(16), (SELECT value FROM meta WHERE name = 'device'), 0, randomblob(16), scope, scope, folder, 1,
    origin, NULL, 0, 0
FROM repositories;
DROP TABLE repositories;
CREATE TRIGGER aliases_update AFTER UPDATE ON aliases BEGIN INSERT INTO noting VALUES ('aliases', new.id); END;

-- The kinds of an answer's paragraphs and their offsets in its text, as JSON. It holds no words.
ALTER TABLE messages ADD COLUMN blocks TEXT;

-- Derived, and this device's own: the vectors of the multilingual embedder, and the chunks that wait for them.
CREATE TABLE multilingual_vectors (chunk INTEGER PRIMARY KEY, vectors BLOB NOT NULL) STRICT;
CREATE TABLE multilingual_queue (ticket INTEGER PRIMARY KEY AUTOINCREMENT, chunk INTEGER NOT NULL UNIQUE) STRICT;
CREATE TRIGGER vectors_insert AFTER INSERT ON vectors WHEN EXISTS (SELECT 1 FROM meta WHERE name = 'multilingual')
BEGIN
    DELETE FROM multilingual_queue WHERE chunk = new.chunk;
    INSERT INTO multilingual_queue (chunk) VALUES (new.chunk);
END;
CREATE VIRTUAL TABLE keyword_terms USING fts5vocab (keywords, row);
-- Format 1 did not index folders, the words in identifiers, or phone numbers. Chunks up to this one are indexed again.
INSERT INTO meta SELECT 'keywords outdated', max(id) FROM chunks HAVING count(*);

-- This device's own: the documents that format 1's readers worded. Each is rewritten when its source is next read.
CREATE TABLE old_wording (document INTEGER PRIMARY KEY REFERENCES documents ON DELETE CASCADE) STRICT;
INSERT INTO old_wording
SELECT id FROM documents WHERE kind IN ('text', 'html', 'pdf', 'docx', 'picture', 'row', 'message', 'quoted');
-- The last tombstone that may be of that wording, and a time by which it had been made.
INSERT INTO meta SELECT 'last old erasure', max(id) FROM erasures HAVING count(*);
INSERT INTO meta SELECT 'old erasures until', unixepoch() * 1000000 + 1000000 FROM erasures LIMIT 1;

-- The user's marks on facts. Of those on one fact's observations, the latest of each kind counts.
CREATE TABLE marks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    gid BLOB NOT NULL UNIQUE,
    device BLOB NOT NULL,
    seq INTEGER NOT NULL,
    observation BLOB NOT NULL REFERENCES observations (gid) ON DELETE CASCADE,
    mark TEXT NOT NULL,                     -- pinned or shared
    is_on INTEGER NOT NULL,
    time INTEGER NOT NULL
) STRICT;
CREATE INDEX marks_by_observation ON marks (observation);
CREATE TRIGGER marks_insert AFTER INSERT ON marks BEGIN INSERT INTO noting VALUES ('marks', new.id); END;
CREATE TRIGGER marks_delete AFTER DELETE ON marks BEGIN INSERT INTO noting VALUES ('marks', old.id); END;
