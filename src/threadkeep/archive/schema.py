"""The database's tables, as a list of migrations. A released migration never changes."""

import os
import sqlite3

from threadkeep.base.errors import StoreError

APPLICATION_ID = 0x746B6570

# What only the user removes, in an order that satisfies references. The rest is derived or only saves work.
KEPT_TABLES = (
    "sessions", "chunks", "images", "lifts", "sources", "spans", "appended", "mail", "tombstones",
    "tombstone_versions", "moved_refs", "checkouts", "moves",
)  # fmt: skip
KEYED_TABLES = ("lifts", "appended", "moved_refs")  # Those whose rows are not numbered in sequence.
SESSION_TABLES = (
    "touches", "calls", "call_files", "commits", "branches", "usage", "nested", "failures", "mendings",
    "objections",
)  # fmt: skip
DERIVED_TABLES = (
    "queue", "flaws", "catalog", "facts", "messages", "notes", "shelves", "supersessions", "clusters", "ties",
    *SESSION_TABLES,
)  # fmt: skip

_KEPT = """
CREATE TABLE meta (name TEXT PRIMARY KEY, value) WITHOUT ROWID;

CREATE TABLE sessions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    client TEXT NOT NULL,
    name TEXT NOT NULL,
    UNIQUE (name, client)
);

-- Records of one kind for one session, in arrival order: lines, or one whole file.
CREATE TABLE chunks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session INTEGER NOT NULL REFERENCES sessions,
    kind TEXT NOT NULL,
    shape TEXT NOT NULL,
    time INTEGER NOT NULL,
    size INTEGER NOT NULL,
    data BLOB NOT NULL
);
CREATE INDEX chunks_by_session ON chunks (session, kind);

CREATE TABLE images (digest BLOB PRIMARY KEY, data BLOB NOT NULL);
CREATE TABLE lifts (
    chunk INTEGER NOT NULL REFERENCES chunks,
    position INTEGER NOT NULL,
    image BLOB NOT NULL REFERENCES images,
    PRIMARY KEY (chunk, position)
) WITHOUT ROWID;

-- Each file ever seen. `signature` and `cursor` only save work, and are never trusted.
CREATE TABLE sources (
    id INTEGER PRIMARY KEY,
    path BLOB NOT NULL UNIQUE,
    client TEXT NOT NULL,
    session INTEGER REFERENCES sessions,
    version INTEGER NOT NULL DEFAULT 0,
    present INTEGER NOT NULL DEFAULT 1,
    is_transcript INTEGER NOT NULL DEFAULT 0,
    signature TEXT,
    retry_at INTEGER,
    cause TEXT,
    remedy TEXT,
    cursor TEXT
);
CREATE INDEX sources_by_session ON sources (session);
CREATE INDEX sources_present ON sources (path, signature, retry_at) WHERE present;
CREATE INDEX sources_failed ON sources (id) WHERE cause IS NOT NULL;

-- From `line` on, a version of a file holds `count` records of a chunk, starting at `first`.
CREATE TABLE spans (
    source INTEGER NOT NULL REFERENCES sources,
    version INTEGER NOT NULL,
    line INTEGER NOT NULL,
    chunk INTEGER NOT NULL REFERENCES chunks,
    first INTEGER NOT NULL,
    count INTEGER NOT NULL
);
CREATE INDEX spans_by_source ON spans (source, version);
CREATE INDEX spans_by_chunk ON spans (chunk);

-- The names under which an agent appended messages, so that it can safely do so again.
CREATE TABLE appended (
    session INTEGER REFERENCES sessions,
    name TEXT,
    PRIMARY KEY (session, name)
) WITHOUT ROWID;

CREATE TABLE tombstones (
    kind TEXT NOT NULL,
    value TEXT NOT NULL,
    time INTEGER NOT NULL,
    UNIQUE (kind, value)
);

CREATE TABLE marks (peer TEXT NOT NULL, name TEXT NOT NULL, value, UNIQUE (peer, name));

CREATE TABLE mail (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    sender TEXT NOT NULL,
    recipient TEXT NOT NULL,
    once TEXT,
    relation TEXT NOT NULL,
    time INTEGER NOT NULL,
    text TEXT NOT NULL,
    acknowledged INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX mail_waiting ON mail (recipient) WHERE NOT acknowledged;
CREATE INDEX mail_sent_once ON mail (sender, recipient, once);
"""

_DERIVED = """
CREATE TABLE queue (chunk INTEGER PRIMARY KEY, size INTEGER NOT NULL);
CREATE TABLE excluded (client TEXT, name TEXT, PRIMARY KEY (client, name)) WITHOUT ROWID;
CREATE TABLE skipped (path BLOB, client TEXT, cause TEXT, remedy TEXT);
CREATE TABLE flaws (chunk INTEGER, record INTEGER, cause TEXT, remedy TEXT);

CREATE TABLE catalog (
    session INTEGER PRIMARY KEY,
    listed INTEGER NOT NULL,
    messages INTEGER NOT NULL,
    started INTEGER NOT NULL,
    updated INTEGER NOT NULL,
    agent TEXT,
    key TEXT,
    path TEXT,
    acp TEXT,
    -- These depend on other sessions too.
    title TEXT,
    cwd TEXT,
    project TEXT,
    channel TEXT,
    peer TEXT,
    relation TEXT NOT NULL DEFAULT 'root',
    parent_name TEXT,
    parent INTEGER,
    elder INTEGER,
    depth INTEGER NOT NULL DEFAULT 0,
    chosen_name TEXT,
    stands INTEGER NOT NULL DEFAULT 1,
    dispute TEXT,
    machine TEXT,
    repository TEXT
);
CREATE TABLE facts (session INTEGER PRIMARY KEY, facts TEXT NOT NULL);

-- `id` is the session's id shifted left by 32 bits, plus the message's number in that session.
CREATE TABLE messages (
    id INTEGER PRIMARY KEY,
    ref INTEGER NOT NULL,
    role TEXT NOT NULL,
    time INTEGER NOT NULL,
    chunk INTEGER NOT NULL,
    record INTEGER NOT NULL,
    part INTEGER NOT NULL,
    fingerprint INTEGER NOT NULL,
    anchor INTEGER NOT NULL,
    masked INTEGER NOT NULL,
    successor INTEGER
);
CREATE INDEX messages_by_ref ON messages (ref);
CREATE INDEX messages_by_fingerprint ON messages (fingerprint);

CREATE TABLE shelves (id INTEGER PRIMARY KEY, project TEXT, client TEXT, channel TEXT, peer TEXT);
CREATE TABLE notes (
    path TEXT PRIMARY KEY,
    id INTEGER UNIQUE,
    signature TEXT,
    is_deprecated INTEGER,
    fault TEXT
);
CREATE INDEX notes_failed ON notes (path) WHERE fault IS NOT NULL;
CREATE TABLE stale_notes (path TEXT PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE supersessions (path TEXT, older TEXT, PRIMARY KEY (path, older)) WITHOUT ROWID;
CREATE INDEX supersessions_by_older ON supersessions (older);

CREATE TABLE touches (session INTEGER, path TEXT, PRIMARY KEY (session, path)) WITHOUT ROWID;
"""

# Tombstones can be lifted, and seals follow a session from folder to folder.
_LIFTING = """
ALTER TABLE tombstones ADD COLUMN cause TEXT;
CREATE TABLE tombstone_versions (identity TEXT PRIMARY KEY, version INTEGER NOT NULL);

-- The ref that a message got when its record was changed.
CREATE TABLE moved_refs (old INTEGER PRIMARY KEY, new INTEGER NOT NULL, session INTEGER NOT NULL);
CREATE INDEX moved_refs_by_session ON moved_refs (session);

-- Where each repository has been seen, the latest last, and where the user says that a project went.
CREATE TABLE checkouts (
    folder TEXT NOT NULL,
    project TEXT NOT NULL,
    remote TEXT NOT NULL,
    stamp TEXT NOT NULL,
    UNIQUE (folder, project, remote, stamp)
);
CREATE INDEX main_checkouts ON checkouts (folder) WHERE folder = project;
INSERT INTO checkouts SELECT project, project, repository, '' FROM catalog
WHERE machine IS NULL AND project IS NOT NULL AND repository IS NOT NULL
GROUP BY project, repository ORDER BY max(started);
CREATE TABLE moves (old TEXT NOT NULL, new TEXT NOT NULL, time INTEGER NOT NULL);
ALTER TABLE shelves ADD COLUMN repository TEXT;

ALTER TABLE excluded ADD COLUMN folder TEXT;
ALTER TABLE catalog RENAME COLUMN elder TO origin;
ALTER TABLE catalog ADD COLUMN folders TEXT;
ALTER TABLE catalog ADD COLUMN visited TEXT;

-- A note's front matter as JSON, by the note's version, which spares a search from loading YAML.
ALTER TABLE notes ADD COLUMN parsed TEXT;

-- The work in a session. Its texts are read back from the messages that these rows point at.
ALTER TABLE messages ADD COLUMN is_reasoning INTEGER NOT NULL DEFAULT 0;
ALTER TABLE touches ADD COLUMN is_changed INTEGER NOT NULL DEFAULT 0;
CREATE TABLE calls (
    session INTEGER,
    anchor INTEGER,
    message INTEGER,
    kind TEXT,
    result INTEGER,
    failed INTEGER,  -- NULL until it has an outcome.
    exit_code INTEGER,
    verdict_in TEXT,  -- For a command: 'status' or 'output'. NULL if it only looks at things.
    -- One short line with no secret, and where it ran. The start hook has no time to read these back.
    line TEXT,
    folder TEXT,
    PRIMARY KEY (session, anchor)
) WITHOUT ROWID;
-- The errors in a call's result, each as `derive/errors.py` spells it after masking, and the rules of a
-- linter that it says are broken, as `derive/violations.py` spells them.
CREATE TABLE failures (
    session INTEGER, anchor INTEGER, signature TEXT, PRIMARY KEY (session, anchor, signature)
) WITHOUT ROWID;
CREATE INDEX failures_by_signature ON failures (signature);
-- What mended an error of the failed call `message`, as a `Mending` in JSON. It is `known` from a time.
CREATE TABLE mendings (
    session INTEGER,
    message INTEGER,
    signature TEXT,
    known INTEGER NOT NULL,
    account TEXT NOT NULL,
    PRIMARY KEY (session, message, signature)
) WITHOUT ROWID;
CREATE INDEX mendings_by_signature ON mendings (signature);
-- The masked sentences in which the prompt `message` rejects or forbids something.
CREATE TABLE objections (
    session INTEGER, message INTEGER, text TEXT NOT NULL, PRIMARY KEY (session, message)
) WITHOUT ROWID;
-- `number` counts within the work of the call `message`.
CREATE TABLE call_files (
    session INTEGER,
    message INTEGER,
    number INTEGER,
    path TEXT NOT NULL,
    is_edit INTEGER NOT NULL,
    PRIMARY KEY (session, message, number)
) WITHOUT ROWID;
CREATE TABLE commits (
    session INTEGER, hash TEXT, anchor INTEGER NOT NULL, branch TEXT, PRIMARY KEY (session, hash, anchor)
) WITHOUT ROWID;
CREATE TABLE branches (session INTEGER, name TEXT, UNIQUE (session, name));
CREATE TABLE usage (
    session INTEGER,
    key INTEGER,
    model TEXT,
    time INTEGER NOT NULL,
    input INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cache_read INTEGER NOT NULL,
    cache_write INTEGER NOT NULL,
    cache_write_hour INTEGER NOT NULL,
    reasoning INTEGER NOT NULL,
    cost REAL,
    PRIMARY KEY (session, key)
) WITHOUT ROWID;
-- Chunks that repeat lines of a sub-agent's transcript, until those have been looked at.
CREATE TABLE nested (
    session INTEGER, child TEXT, chunk INTEGER, PRIMARY KEY (session, child, chunk)
) WITHOUT ROWID;

-- What keeps the cost of linking to the sessions that changed, as `archive/clusters.py` explains.
CREATE TABLE clusters (
    session INTEGER PRIMARY KEY,
    cluster INTEGER NOT NULL,
    claims INTEGER,  -- NULL while it waits to be linked again.
    is_tied_by_messages INTEGER NOT NULL DEFAULT 0,
    repository TEXT,
    project TEXT,
    is_local INTEGER NOT NULL,
    started INTEGER NOT NULL
);
CREATE INDEX clusters_by_number ON clusters (cluster);
CREATE INDEX clusters_stale ON clusters (session) WHERE claims IS NULL;
CREATE INDEX clusters_by_repository ON clusters (repository, is_local, started) WHERE repository IS NOT NULL;
CREATE TABLE ties (tie INTEGER, session INTEGER, PRIMARY KEY (tie, session)) WITHOUT ROWID;
CREATE INDEX ties_by_session ON ties (session);

-- So that a page, a family, a project or a name is found without reading every session.
CREATE INDEX catalog_by_time ON catalog (updated);
CREATE INDEX catalog_by_parent ON catalog (parent) WHERE parent IS NOT NULL;
CREATE INDEX catalog_by_project ON catalog (project, repository, machine, listed);
CREATE INDEX catalog_by_title ON catalog (title COLLATE NOCASE);
CREATE INDEX catalog_pulled ON catalog (repository, project) WHERE machine IS NOT NULL;
CREATE INDEX catalog_chats ON catalog (session) WHERE peer IS NOT NULL;
CREATE INDEX catalog_disputed ON catalog (session) WHERE dispute IS NOT NULL;
CREATE INDEX facts_with_keys ON facts (session)
WHERE instr(facts, '"key:') OR instr(facts, '"run:') OR instr(facts, '"runs"');

-- A path and its signature as one number, since every search compares those of all files.
ALTER TABLE sources ADD COLUMN stamp INTEGER NOT NULL DEFAULT 0;
UPDATE sources SET stamp = stamp_of(path, signature) WHERE typeof(signature) = 'text';
DROP INDEX sources_present;
CREATE INDEX sources_present ON sources (stamp, retry_at, signature, present) WHERE present;

-- Sessions that were deleted from an agent's database. Each database is looked at again, for those.
CREATE TABLE departed (session INTEGER, source INTEGER, PRIMARY KEY (session, source)) WITHOUT ROWID;
UPDATE sources SET signature = NULL WHERE present AND session IS NULL AND client != 'custom';

-- A period that reached beyond the time at which it was forgotten is lifted, and replaced by its past.
CREATE TEMP TABLE overreaching AS
SELECT json_extract(value, '$[#-2]') AS since, json_extract(value, '$[#-1]') AS until, min(time) AS made
FROM tombstones WHERE kind IN ('period', 'cut') GROUP BY since, until HAVING until > made + 300000;
INSERT OR IGNORE INTO tombstone_versions
SELECT 'period:' || max(since, 0) || ':' || until, 1 FROM overreaching;
UPDATE OR REPLACE tombstones SET value = json_set(value, '$[#-1]', made) FROM overreaching
WHERE kind IN ('period', 'cut')
AND (json_extract(value, '$[#-2]'), json_extract(value, '$[#-1]')) = (since, until);

-- The spellings of one text were saved together. A session faded with its latest cut, or else by retention.
UPDATE tombstones SET cause = (
    SELECT 'text:' || json_extract(first.value, '$[2]') FROM tombstones AS first
    WHERE first.kind = 'text' AND abs(first.time - tombstones.time) < 20 ORDER BY first.rowid
) WHERE kind = 'text';
UPDATE tombstones SET cause = (
    SELECT 'period:' || max(json_extract(cut.value, '$[2]'), 0) || ':' || json_extract(cut.value, '$[3]')
    FROM tombstones AS cut WHERE cut.kind = 'cut'
    AND json_extract(cut.value, '$[0]', '$[1]') = json_extract(tombstones.value, '$[0]', '$[1]')
    ORDER BY cut.rowid DESC
) WHERE kind = 'faded';

-- Where too much may have been erased, or an exclusion has yet to name its folder, all is read again.
INSERT INTO meta SELECT 'repairing', 1 WHERE EXISTS (SELECT 1 FROM tombstones WHERE kind = 'text');
CREATE TEMP TABLE doubts AS SELECT 1 WHERE EXISTS (SELECT 1 FROM tombstones WHERE kind = 'text')
    OR EXISTS (SELECT 1 FROM overreaching) OR EXISTS (SELECT 1 FROM excluded);
UPDATE sources SET signature = NULL, cursor = NULL
WHERE present AND client != 'custom' AND EXISTS (SELECT 1 FROM doubts);
DELETE FROM marks WHERE name LIKE 'session %' AND EXISTS (SELECT 1 FROM doubts);
DROP TABLE overreaching;
DROP TABLE doubts;
"""

MIGRATIONS = [_KEPT + _DERIVED + f"PRAGMA application_id = {APPLICATION_ID};", _LIFTING]


def format_version(db: sqlite3.Connection, path: str) -> int:
    """Read the format version, refusing a database that this release must not write."""
    version: int = db.execute("PRAGMA user_version").fetchone()[0]
    if version > len(MIGRATIONS):
        raise StoreError(
            f"{path} has format {version}, but this release reads only up to {len(MIGRATIONS)}",
            "It is unchanged; upgrade threadkeep to open it",
        )
    is_ours = db.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID
    if not is_ours and db.execute("PRAGMA schema_version").fetchone()[0]:
        raise StoreError(f"{path} belongs to another program", "Set THREADKEEP_HOME to another folder")
    return version


def migrate(db: sqlite3.Connection, version: int, target: int | None = None) -> None:
    """Apply each missing migration, or those up to `target`, in one transaction with the record of it."""
    from threadkeep.formats.scan import stamp_of

    db.create_function("stamp_of", 2, lambda path, signature: stamp_of(os.fsdecode(path), signature))
    db.execute("PRAGMA journal_mode = WAL")
    for number, script in enumerate(MIGRATIONS[version:target], start=version + 1):
        db.executescript(f"BEGIN IMMEDIATE; {script} PRAGMA user_version = {number}; COMMIT;")
