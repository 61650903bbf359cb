"""The tables and their row-level security. A released migration is never edited: add another."""

# Who asks is in settings that last for one transaction. With none of them set, no row is visible.
_TABLES = """
CREATE TABLE people (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text NOT NULL UNIQUE
);
CREATE TABLE tokens (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    person integer NOT NULL REFERENCES people ON DELETE CASCADE,
    digest bytea NOT NULL UNIQUE,
    label text NOT NULL,
    scopes text[] NOT NULL,
    project text NOT NULL,
    made timestamptz NOT NULL DEFAULT now(),
    expires timestamptz
);
CREATE TABLE sign_ins (
    digest bytea PRIMARY KEY,
    token integer NOT NULL REFERENCES tokens ON DELETE CASCADE,
    expires timestamptz NOT NULL
);
CREATE TABLE members (
    person integer NOT NULL REFERENCES people ON DELETE CASCADE,
    team text NOT NULL,
    PRIMARY KEY (person, team)
);

-- One person's part of one project: the unit of sharing. A sealed one holds conversations with chat peers.
-- A `digest` stands in for a name in an index, which could not hold a long one.
CREATE TABLE spaces (
    id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    owner integer NOT NULL REFERENCES people,
    digest text NOT NULL,
    key text NOT NULL,
    is_sealed boolean NOT NULL,
    documents bigint NOT NULL DEFAULT 0,
    UNIQUE (owner, digest, is_sealed)
);
CREATE TABLE shares (
    space integer NOT NULL REFERENCES spaces ON DELETE CASCADE,
    team text NOT NULL,
    owner integer NOT NULL,
    PRIMARY KEY (space, team),
    FOREIGN KEY (owner, team) REFERENCES members ON DELETE CASCADE
);
CREATE INDEX ON shares (team);

CREATE TABLE sessions (
    id integer GENERATED ALWAYS AS IDENTITY (MAXVALUE 1073741823) PRIMARY KEY,
    owner integer NOT NULL,
    digest text NOT NULL,
    space integer NOT NULL REFERENCES spaces,
    client text NOT NULL,
    name text NOT NULL,
    machine text NOT NULL,
    folder text,
    repository text,
    title text,
    agent text,
    key text,
    cwd text,
    channel text,
    peer text,
    started bigint NOT NULL,
    updated bigint NOT NULL,
    relation text NOT NULL,
    depth integer NOT NULL,
    parent_name text,
    parent text,  -- The edges are digests, since a parent may arrive after its child, or never.
    elder text,
    messages integer NOT NULL DEFAULT 0,
    numbered integer NOT NULL DEFAULT 0,
    UNIQUE (owner, digest)
);
CREATE INDEX ON sessions (space, updated);
CREATE INDEX ON sessions (owner, parent);
CREATE INDEX ON sessions USING hash (name);

-- Texts are bytes, as they may hold NUL. `serial` counts in order of arrival.
CREATE TABLE messages (
    ref bigint NOT NULL,
    time bigint NOT NULL,
    fingerprint bigint NOT NULL,
    anchor bigint NOT NULL,
    session integer NOT NULL,
    serial integer NOT NULL,
    space integer NOT NULL,
    number integer NOT NULL,
    prose integer NOT NULL,
    failed boolean NOT NULL,
    role text NOT NULL,
    kind text NOT NULL,
    label text NOT NULL,
    files jsonb,
    text bytea NOT NULL,
    PRIMARY KEY (session, serial),
    UNIQUE (ref, session)
);
CREATE INDEX ON messages (session, fingerprint);
CREATE INDEX ON messages (space) WHERE files IS NOT NULL;

CREATE TABLE checkpoints (
    session integer NOT NULL REFERENCES sessions ON DELETE CASCADE,
    digest text NOT NULL,
    space integer NOT NULL,
    time bigint NOT NULL,
    messages bytea NOT NULL,
    PRIMARY KEY (session, digest)
);
CREATE TABLE notes (
    id integer GENERATED ALWAYS AS IDENTITY (MAXVALUE 1073741823) PRIMARY KEY,
    owner integer NOT NULL,
    digest text NOT NULL,
    space integer NOT NULL REFERENCES spaces,
    path text NOT NULL,
    machine text NOT NULL,
    folder text,
    repository text,
    began bigint NOT NULL,
    time bigint NOT NULL,
    editor text NOT NULL,
    version text NOT NULL,
    is_current boolean NOT NULL,
    text bytea NOT NULL,
    UNIQUE (owner, digest)
);
CREATE INDEX ON notes (space);
CREATE TABLE revisions (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    note integer NOT NULL REFERENCES notes ON DELETE CASCADE,
    space integer NOT NULL,
    time bigint NOT NULL,
    editor text NOT NULL,
    text bytea NOT NULL
);
CREATE INDEX ON revisions (note);
CREATE TABLE tombstones (
    owner integer NOT NULL REFERENCES people ON DELETE CASCADE,
    digest text NOT NULL,
    kind text NOT NULL,
    value bytea NOT NULL,
    PRIMARY KEY (owner, digest)
);

-- Each entry asks that a stretch of the index be made to match the tables, so their order is of no account.
CREATE TABLE outbox (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    space integer NOT NULL,
    session integer NOT NULL,
    first integer NOT NULL,
    last integer NOT NULL,
    queued timestamptz NOT NULL DEFAULT clock_timestamp()
);
CREATE TABLE search_index (generation text NOT NULL, made_for text NOT NULL);
INSERT INTO search_index VALUES ('', '');

CREATE FUNCTION is_operator() RETURNS boolean LANGUAGE sql STABLE
    AS $$ SELECT current_setting('threadkeep.operator', true) = 'on' $$;
CREATE FUNCTION me() RETURNS integer LANGUAGE sql STABLE
    AS $$ SELECT nullif(current_setting('threadkeep.person', true), '')::integer $$;
CREATE FUNCTION owned() RETURNS integer[] LANGUAGE plpgsql STABLE
    AS $$ BEGIN RETURN ARRAY(SELECT id FROM spaces WHERE owner = me()); END $$;
CREATE FUNCTION readable() RETURNS integer[] LANGUAGE plpgsql STABLE AS $$ BEGIN RETURN ARRAY(
    SELECT id FROM spaces WHERE owner = me()
    UNION SELECT id FROM members JOIN shares USING (team) JOIN spaces ON id = space WHERE person = me()
); END $$;
"""

_READABLE = "space = ANY ((SELECT readable())::integer[])"
_OWNED = "space = ANY ((SELECT owned())::integer[])"
_IN_REACH = """current_setting('threadkeep.project', true) IN ('', digest)
    AND (NOT is_sealed OR current_setting('threadkeep.conversations', true) = 'on')"""
_MY_TEAM = "team IN (SELECT team FROM members WHERE person = me())"
_SHARED = f"NOT is_sealed AND EXISTS (SELECT FROM shares WHERE space = id AND {_MY_TEAM})"

# For each table, what a member may do to which rows. The operator may do anything.
_POLICIES: dict[str, dict[str, str]] = {
    "people": {"SELECT": "me() IS NOT NULL"},
    "tokens": {},
    "sign_ins": {},
    "members": {"SELECT": "person = me()"},
    "spaces": {
        "SELECT": f"{_IN_REACH} AND {_SHARED}",
        "ALL": f"{_IN_REACH} AND owner = me()",
    },
    "shares": {
        "SELECT": _MY_TEAM,
        "INSERT": f"owner = me() AND {_OWNED}",
        "DELETE": "owner = me()",
    },
    "sessions": {"SELECT": _READABLE, "ALL": f"owner = me() AND {_OWNED}"},
    "messages": {"SELECT": _READABLE, "ALL": _OWNED},
    "checkpoints": {"SELECT": _READABLE, "ALL": _OWNED},
    "notes": {"SELECT": _READABLE, "UPDATE": _READABLE, "ALL": f"owner = me() AND {_OWNED}"},
    "revisions": {"SELECT": _READABLE, "INSERT": _READABLE, "ALL": _OWNED},
    "tombstones": {"SELECT": "owner = me()", "INSERT": "owner = me()"},
    "outbox": {"SELECT": _READABLE, "INSERT": _READABLE},
    "search_index": {"SELECT": "me() IS NOT NULL"},
}


def _secured(table: str, policies: dict[str, str]) -> str:
    """FORCE binds the tables' owner too."""
    statements = [
        f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
        f"CREATE POLICY operator ON {table} USING ((SELECT is_operator()))",
    ]
    for command, condition in policies.items():
        clause = "WITH CHECK" if command == "INSERT" else "USING"
        statements.append(f"CREATE POLICY may_{command} ON {table} FOR {command} {clause} ({condition})")
    return ";\n".join(statements) + ";\n"


# Each policy of each query asks again, so a transaction that only reads asks once, at its start.
_READABLE_ONCE = """
CREATE OR REPLACE FUNCTION readable() RETURNS integer[] LANGUAGE plpgsql STABLE AS $$
DECLARE known text := current_setting('threadkeep.readable', true);
BEGIN
    IF known <> '' THEN RETURN known; END IF;
    RETURN ARRAY(
        SELECT id FROM spaces WHERE owner = me()
        UNION SELECT id FROM members JOIN shares USING (team) JOIN spaces ON id = space WHERE person = me()
    );
END $$;
"""

# A record is seen with its session. Usage is also its owner's secret, unless a share says otherwise.
_WORK = """
ALTER TABLE shares ADD with_usage boolean NOT NULL DEFAULT false;
CREATE POLICY may_update ON shares FOR UPDATE USING (owner = me());
ALTER TABLE sessions ADD work_updated bigint NOT NULL DEFAULT -1;
ALTER TABLE sessions ADD work_sources text[] NOT NULL DEFAULT '{}';  -- Its sub-agents, as digests.
CREATE TABLE work (
    session integer NOT NULL REFERENCES sessions ON DELETE CASCADE,
    digest text NOT NULL,
    kind text NOT NULL,
    name text NOT NULL,
    began bigint NOT NULL,
    time bigint NOT NULL,
    body bytea NOT NULL,
    PRIMARY KEY (session, kind, digest)
);
CREATE INDEX ON work USING hash (name) WHERE name <> '';
"""
_WORK_POLICIES = {
    "SELECT": f"""EXISTS (
        SELECT FROM sessions WHERE id = session
        AND (kind <> 'usage' OR space IN (SELECT space FROM shares WHERE with_usage AND {_MY_TEAM}))
    )""",
    "ALL": "EXISTS (SELECT FROM sessions WHERE id = session AND owner = me())",
}

_DELETED_NOTES = """
CREATE TABLE deleted_notes (
    owner integer NOT NULL,
    digest text NOT NULL,
    space integer NOT NULL REFERENCES spaces ON DELETE CASCADE,
    time bigint NOT NULL,
    PRIMARY KEY (owner, digest)
);
""" + _secured("deleted_notes", {"ALL": f"owner = me() AND {_OWNED}"})

# Every search looks through the titles, and folding them was a quarter of its time. One with letters that
# `lower` cannot fold has no key, and is always looked at.
_TITLE_KEYS = """
ALTER TABLE sessions ADD title_key text GENERATED ALWAYS AS (
    CASE WHEN coalesce(title, '') !~ '[À-῿]' THEN lower(coalesce(title, '') COLLATE "C") END
) STORED;
"""

MIGRATIONS = (
    _TABLES + "".join(map(_secured, _POLICIES, _POLICIES.values())),
    _READABLE_ONCE,
    _WORK + _secured("work", _WORK_POLICIES),
    _DELETED_NOTES,
    _TITLE_KEYS,
)
