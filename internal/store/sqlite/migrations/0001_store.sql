-- +goose Up

-- A document is the JSON of a core.Ledger, core.JobState or core.Position.
CREATE TABLE ledger (
    id       INTEGER PRIMARY KEY CHECK (id = 1),
    epoch    INTEGER NOT NULL,
    document TEXT NOT NULL
) STRICT;
INSERT INTO ledger VALUES (1, 0, '{}');

CREATE TABLE jobs (
    key      TEXT PRIMARY KEY,
    document TEXT NOT NULL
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
    scheduled_at INTEGER,
    last_at      INTEGER,
    count        INTEGER NOT NULL,
    due_at       INTEGER,
    inputs       TEXT,
    started_at   INTEGER,
    finished_at  INTEGER,
    status       TEXT NOT NULL,
    reason       TEXT NOT NULL,
    error        TEXT NOT NULL,
    attempt      INTEGER NOT NULL,
    node         TEXT NOT NULL,
    stage        INTEGER NOT NULL -- 0 queued, 1 under way, 2 final
) STRICT;

-- One set of indexes for each stage, so a run enters the large ones only once,
-- and a query for one stage never steps over the rows of another.
CREATE INDEX queued_by_job ON runs (job) WHERE stage = 0;
CREATE INDEX queued_by_time ON runs (due_at) WHERE stage = 0;
CREATE INDEX running_by_job ON runs (job) WHERE stage = 1;
CREATE INDEX final_by_job ON runs (job) WHERE stage = 2;
CREATE INDEX final_by_time ON runs (finished_at) WHERE stage = 2;

CREATE TABLE outputs (
    run  INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
    data BLOB NOT NULL
) STRICT;
