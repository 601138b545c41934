-- A document is the JSON of a model.Ledger, model.JobRecord or model.Position.
CREATE TABLE ledger (
    id       INTEGER PRIMARY KEY CHECK (id = 1),
    epoch    INTEGER NOT NULL,
    document TEXT NOT NULL,
    identity TEXT NOT NULL,
    moved_to TEXT -- Where the store went, once it is retired.
) STRICT;
INSERT INTO ledger VALUES (1, 0, '{}', hex(randomblob(16)), NULL);

CREATE TABLE jobs (
    key      TEXT PRIMARY KEY,
    document TEXT NOT NULL
) STRICT, WITHOUT ROWID;

CREATE TABLE job_data (
    job      TEXT PRIMARY KEY,
    document TEXT NOT NULL
) STRICT;

CREATE TABLE files (
    job   TEXT NOT NULL,
    path  BLOB NOT NULL,
    stamp TEXT NOT NULL,
    PRIMARY KEY (job, path)
) STRICT, WITHOUT ROWID;

CREATE TABLE positions (
    id       INTEGER PRIMARY KEY,
    document TEXT NOT NULL
) STRICT;

-- Times are Unix milliseconds.
CREATE TABLE runs (
    id           INTEGER PRIMARY KEY,
    job          TEXT NOT NULL,
    trigger_name TEXT NOT NULL,
    trigger_id   INTEGER NOT NULL,
    scheduled_at INTEGER NOT NULL,
    last_at      INTEGER NOT NULL,
    count        INTEGER NOT NULL,
    due_at       INTEGER,
    key          TEXT NOT NULL,
    started_at   INTEGER,
    finished_at  INTEGER,
    status       TEXT NOT NULL,
    reason       TEXT NOT NULL,
    error        TEXT NOT NULL,
    attempt      INTEGER NOT NULL,
    node         TEXT NOT NULL,
    session      INTEGER NOT NULL,
    detail       TEXT,
    stage        INTEGER NOT NULL -- 0 queued, 1 under way, 2 final
) STRICT;

-- A successful run has one index entry while it is in progress, and two afterwards.
CREATE INDEX by_status ON runs (status) WHERE status <> 'succeeded';
CREATE INDEX by_job_and_status ON runs (job, status) WHERE stage <> 1 AND status <> 'succeeded';
CREATE INDEX queued_by_time ON runs (job, due_at) WHERE stage = 0;
CREATE INDEX queued_irregular ON runs (job)
    WHERE stage = 0 AND NOT (due_at = scheduled_at AND due_at = last_at AND started_at IS NULL);
CREATE INDEX final_by_job ON runs (job, id, last_at, scheduled_at) WHERE stage = 2;
CREATE INDEX final_by_time ON runs (finished_at) WHERE stage = 2;

-- A key is kept after its run's record is pruned.
CREATE TABLE keys (
    job         TEXT NOT NULL,
    key         TEXT NOT NULL,
    run         INTEGER NOT NULL,
    finished_at INTEGER,
    PRIMARY KEY (job, key)
) STRICT, WITHOUT ROWID;
CREATE INDEX keys_by_time ON keys (finished_at) WHERE finished_at IS NOT NULL;

CREATE TABLE outputs (
    run  INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    data BLOB NOT NULL
) STRICT;
