-- A document is JSON. Times are Unix milliseconds. Text that PostgreSQL cannot
-- hold is stored as U+FFFF and then its bytes in base64.
CREATE TABLE sidereal.schedulers (
    scheduler   text COLLATE "C" PRIMARY KEY,
    epoch       bigint NOT NULL DEFAULT 0,
    ledger      text, -- NULL until the first commit.
    -- The store that this one was copied from, and its epoch then.
    copy_source text,
    copy_epoch  bigint,
    copying     boolean NOT NULL DEFAULT false
);

-- fence opens every commit. The row's lock keeps the epoch current until its end.
CREATE FUNCTION sidereal.fence(name text, term bigint, document text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE sidereal.schedulers SET ledger = document WHERE scheduler = name AND epoch = term AND epoch > 0;
    IF NOT FOUND THEN
        RAISE 'another engine has taken over the store' USING ERRCODE = 'SD001';
    END IF;
END $$;

-- Rows of these two are replaced with every run: room in the page spares the index.
CREATE TABLE sidereal.jobs (
    scheduler text COLLATE "C",
    job       text COLLATE "C",
    document  text NOT NULL,
    PRIMARY KEY (scheduler, job)
) WITH (fillfactor = 50);

CREATE TABLE sidereal.positions (
    scheduler text COLLATE "C",
    id        bigint,
    document  text NOT NULL,
    PRIMARY KEY (scheduler, id)
) WITH (fillfactor = 50);

CREATE TABLE sidereal.job_data (
    scheduler text COLLATE "C",
    job       text COLLATE "C",
    document  text NOT NULL,
    PRIMARY KEY (scheduler, job)
);

-- A path can be too long for an index, so its SHA-256 stands in.
CREATE TABLE sidereal.files (
    scheduler text COLLATE "C",
    job       text COLLATE "C",
    digest    bytea,
    path      bytea NOT NULL,
    stamp     text NOT NULL,
    PRIMARY KEY (scheduler, job, digest)
);

CREATE TABLE sidereal.runs (
    scheduler    text COLLATE "C",
    id           bigint,
    job          text COLLATE "C" NOT NULL,
    trigger_name text NOT NULL,
    trigger_id   bigint NOT NULL,
    scheduled_at bigint NOT NULL,
    last_at      bigint NOT NULL,
    count        bigint NOT NULL,
    due_at       bigint,
    key          text NOT NULL,
    started_at   bigint,
    finished_at  bigint,
    status       text COLLATE "C" NOT NULL,
    reason       text NOT NULL,
    error        text NOT NULL,
    attempt      bigint NOT NULL,
    node         text NOT NULL,
    session      bigint NOT NULL,
    detail       text,
    stage        smallint NOT NULL, -- 0 queued, 1 under way, 2 final
    spared       boolean NOT NULL DEFAULT false, -- Old, but among its job's newest.
    PRIMARY KEY (scheduler, id)
) WITH (autovacuum_vacuum_scale_factor = 0.05);

-- A query picks its index, whatever the statistics say, by ordering by id, by
-- id + 0 or by 0 + id, and by the conditions that it implies.
CREATE INDEX by_status ON sidereal.runs (scheduler, status, (0 + id)) WHERE status <> 'succeeded';
CREATE INDEX by_job_and_status ON sidereal.runs (scheduler, job, status, (id + 0))
    WHERE stage <> 1 AND status <> 'succeeded';
CREATE INDEX queued_by_time ON sidereal.runs (scheduler, job, due_at, id) WHERE stage = 0;
CREATE INDEX queued_irregular ON sidereal.runs (scheduler, job)
    WHERE stage = 0 AND NOT (due_at = scheduled_at AND due_at = last_at AND started_at IS NULL);
CREATE INDEX final_by_job ON sidereal.runs (scheduler, job, (id + 0)) WHERE stage = 2 AND job IS NOT NULL;
CREATE INDEX final_by_time ON sidereal.runs (scheduler, spared, finished_at) WHERE stage = 2 AND finished_at IS NOT NULL;
CREATE INDEX spared_by_job ON sidereal.runs (scheduler, job, (id + 0)) WHERE spared;

CREATE TABLE sidereal.outputs (
    scheduler text COLLATE "C",
    run       bigint,
    data      bytea NOT NULL,
    PRIMARY KEY (scheduler, run),
    FOREIGN KEY (scheduler, run) REFERENCES sidereal.runs ON DELETE CASCADE
);

-- A key outlasts its run's record.
CREATE TABLE sidereal.keys (
    scheduler   text COLLATE "C",
    job         text COLLATE "C",
    key         text COLLATE "C",
    run         bigint NOT NULL,
    finished_at bigint,
    PRIMARY KEY (scheduler, job, key)
);
CREATE INDEX keys_by_time ON sidereal.keys (scheduler, finished_at) WHERE finished_at IS NOT NULL;

-- A job has as many final records as its tally and its tally_changes add up to.
-- A commit only appends a row of changes, and pruning folds those in.
CREATE TABLE sidereal.tallies (
    scheduler text COLLATE "C",
    job       text COLLATE "C",
    finals    bigint NOT NULL,
    PRIMARY KEY (scheduler, job)
);
CREATE INDEX tallies_by_count ON sidereal.tallies (scheduler, finals);

CREATE TABLE sidereal.tally_changes (
    scheduler text COLLATE "C" NOT NULL,
    jobs      text[] COLLATE "C" NOT NULL,
    change    smallint NOT NULL -- For each time that a job is listed.
);
CREATE INDEX tally_changes_by_scheduler ON sidereal.tally_changes (scheduler);

CREATE FUNCTION sidereal.tally() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP <> 'DELETE' THEN
        INSERT INTO sidereal.tally_changes SELECT scheduler, array_agg(job), 1 FROM added WHERE stage = 2 GROUP BY 1;
    END IF;
    IF TG_OP <> 'INSERT' THEN
        INSERT INTO sidereal.tally_changes SELECT scheduler, array_agg(job), -1 FROM removed WHERE stage = 2 GROUP BY 1;
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER tally_insert AFTER INSERT ON sidereal.runs
    REFERENCING NEW TABLE AS added EXECUTE FUNCTION sidereal.tally();
CREATE TRIGGER tally_update AFTER UPDATE ON sidereal.runs
    REFERENCING OLD TABLE AS removed NEW TABLE AS added EXECUTE FUNCTION sidereal.tally();
CREATE TRIGGER tally_delete AFTER DELETE ON sidereal.runs
    REFERENCING OLD TABLE AS removed EXECUTE FUNCTION sidereal.tally();
