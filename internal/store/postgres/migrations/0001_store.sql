-- A document is JSON. Times are Unix milliseconds. Text that PostgreSQL cannot
-- hold is stored as U+FFFF and then its bytes in base64.
CREATE TABLE sidereal.schedulers (
    scheduler   text COLLATE "C" PRIMARY KEY,
    epoch       bigint NOT NULL DEFAULT 0,
    ledger      text, -- NULL until the first commit.
    -- The store that this one was copied from, and its epoch then.
    copy_source text,
    copy_epoch  bigint,
    copying     boolean NOT NULL DEFAULT false,
    -- The session that holds the lease, and until when by sidereal.clock().
    leader      bigint,
    leased_to   bigint
) WITH (fillfactor = 20);

-- Every commit calls fence. Its row lock keeps the epoch from changing until the commit ends.
CREATE FUNCTION sidereal.fence(name text, term bigint, document text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE sidereal.schedulers SET ledger = document WHERE scheduler = name AND epoch = term AND epoch > 0;
    IF NOT FOUND THEN
        RAISE 'another engine has taken over the store' USING ERRCODE = 'SD001';
    END IF;
END $$;

-- Every run updates these two tables. Free space in each page lets an update skip the index.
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

-- A path can be too long for an index, so the key is its SHA-256.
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

-- A query selects its index, whatever the statistics say, by its conditions and by how it spells its ORDER
-- BY: id, id + 0 or 0 + id.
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

-- A key is kept after its run's record is pruned.
CREATE TABLE sidereal.keys (
    scheduler   text COLLATE "C",
    job         text COLLATE "C",
    key         text COLLATE "C",
    run         bigint NOT NULL,
    finished_at bigint,
    PRIMARY KEY (scheduler, job, key)
);
CREATE INDEX keys_by_time ON sidereal.keys (scheduler, finished_at) WHERE finished_at IS NOT NULL;

-- A job's number of final records is the sum of its tally and its tally_changes. A commit only appends a
-- row of changes, and pruning merges those into the tally.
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

-- clock is the cluster's one clock, in Unix microseconds.
CREATE FUNCTION sidereal.clock() RETURNS bigint LANGUAGE sql AS $$
    SELECT (extract(epoch FROM clock_timestamp()) * 1000000)::bigint
$$;

-- The active config, and the digests of all earlier ones.
CREATE TABLE sidereal.revisions (
    scheduler text COLLATE "C" PRIMARY KEY,
    number    bigint NOT NULL,
    digest    text COLLATE "C" NOT NULL,
    source    bytea NOT NULL
);

CREATE TABLE sidereal.digests (
    scheduler text COLLATE "C",
    digest    text COLLATE "C",
    PRIMARY KEY (scheduler, digest)
);

CREATE TABLE sidereal.sessions (
    scheduler text COLLATE "C",
    session   bigint,
    presence  text NOT NULL DEFAULT '{}',
    digest    text COLLATE "C" NOT NULL DEFAULT '',
    serial    bigint NOT NULL DEFAULT 0, -- The serial number of its last inbox entry.
    seen      bigint NOT NULL DEFAULT 0,
    expires   bigint NOT NULL DEFAULT 0,
    PRIMARY KEY (scheduler, session)
) WITH (fillfactor = 20);

-- These two are nearly empty at all times. Truncating them would lock the cluster out for a moment.
CREATE TABLE sidereal.inbox (
    scheduler text COLLATE "C",
    id        bigint GENERATED ALWAYS AS IDENTITY,
    kind      text NOT NULL,
    sender    bigint NOT NULL DEFAULT 0,
    body      text NOT NULL,
    PRIMARY KEY (scheduler, id)
) WITH (vacuum_truncate = false);
CREATE INDEX inbox_from_nodes ON sidereal.inbox (scheduler, id) WHERE kind <> 'application';

CREATE TABLE sidereal.messages (
    scheduler text COLLATE "C",
    session   bigint,
    id        bigint GENERATED ALWAYS AS IDENTITY,
    body      text NOT NULL,
    receipt   text, -- Set while it is an offer that has not been claimed.
    expires   bigint NOT NULL,
    PRIMARY KEY (scheduler, session, id)
) WITH (vacuum_truncate = false);

-- Locks are taken in the order session, scheduler, messages. The leader skips the rows that other nodes
-- have locked, so these functions cannot deadlock.

-- report records a node's heartbeat, adds its inbox entry, and claims its offers. It returns false if the
-- session does not exist.
CREATE FUNCTION sidereal.report(
    name text, channel text, own bigint, joining boolean, told text, file_digest text, timeout bigint,
    letter text, letter_serial bigint, received bigint[], claim boolean, lease bigint
) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    posted bigint;
    moment bigint;
BEGIN
    IF joining THEN
        INSERT INTO sidereal.sessions VALUES (name, own) ON CONFLICT DO NOTHING;
    END IF;
    SELECT serial INTO posted FROM sidereal.sessions WHERE scheduler = name AND session = own FOR UPDATE;
    IF NOT FOUND THEN
        RETURN false;
    END IF;
    IF letter <> '' AND letter_serial > posted THEN
        posted := letter_serial;
        INSERT INTO sidereal.inbox (scheduler, kind, sender, body) VALUES (name, 'node', own, letter);
        PERFORM pg_notify(channel, 'leader');
    END IF;
    moment := sidereal.clock();
    UPDATE sidereal.sessions SET presence = told, digest = file_digest, serial = posted, seen = moment, expires = moment + timeout
    WHERE scheduler = name AND session = own;

    UPDATE sidereal.schedulers SET leader = CASE WHEN lease > 0 THEN own END, leased_to = moment + lease
    WHERE scheduler = name AND leader = own;
    IF FOUND AND lease = 0 THEN
        PERFORM pg_notify(channel, 'all');
    END IF;

    IF received <> '{}' THEN
        DELETE FROM sidereal.messages WHERE scheduler = name AND session = own AND id = ANY (received);
    END IF;
    IF claim THEN
        WITH offers AS MATERIALIZED (
            SELECT id, receipt FROM sidereal.messages
            WHERE scheduler = name AND session = own AND receipt IS NOT NULL AND expires > moment ORDER BY id FOR UPDATE
        ), claimed AS (
            UPDATE sidereal.messages SET receipt = NULL WHERE scheduler = name AND session = own AND id = ANY (ARRAY(SELECT id FROM offers))
        ) INSERT INTO sidereal.inbox (scheduler, kind, body) SELECT name, 'claimed', receipt FROM offers;
        IF FOUND THEN
            PERFORM pg_notify(channel, 'leader');
        END IF;
    END IF;
    RETURN true;
END $$;

-- The leader calls sweep to delete expired sessions and offers.
CREATE FUNCTION sidereal.sweep(name text, own bigint, reap boolean) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    moment bigint := sidereal.clock();
BEGIN
    IF NOT EXISTS (SELECT FROM sidereal.schedulers WHERE scheduler = name AND leader = own) THEN
        RETURN;
    END IF;
    IF reap THEN
        DELETE FROM sidereal.sessions WHERE scheduler = name AND session = ANY (ARRAY(
            SELECT session FROM sidereal.sessions WHERE scheduler = name AND expires <= moment FOR UPDATE SKIP LOCKED));
    END IF;
    WITH gone AS (
        DELETE FROM sidereal.messages WHERE scheduler = name AND id = ANY (ARRAY(
            SELECT id FROM sidereal.messages m WHERE scheduler = name AND CASE
                WHEN receipt IS NOT NULL THEN expires <= moment
                ELSE NOT EXISTS (SELECT FROM sidereal.sessions WHERE scheduler = name AND session = m.session) END
            FOR UPDATE SKIP LOCKED))
        RETURNING receipt
    ) INSERT INTO sidereal.inbox (scheduler, kind, body) SELECT name, 'lapsed', receipt FROM gone WHERE receipt IS NOT NULL;
END $$;

-- propose returns the number of the revision that is active afterwards.
CREATE FUNCTION sidereal.propose(name text, channel text, file_digest text, file bytea, at_start boolean, forced boolean)
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    latest record;
BEGIN
    INSERT INTO sidereal.revisions VALUES (name, 0, '', '') ON CONFLICT DO NOTHING;
    SELECT number, digest INTO latest FROM sidereal.revisions WHERE scheduler = name FOR UPDATE;
    IF NOT forced AND latest.number > 0 AND latest.digest = file_digest OR at_start
        AND EXISTS (SELECT FROM sidereal.digests WHERE scheduler = name AND digest = file_digest)
        AND EXISTS (SELECT FROM sidereal.sessions WHERE scheduler = name AND digest = latest.digest AND expires > sidereal.clock())
    THEN
        RETURN latest.number;
    END IF;
    UPDATE sidereal.revisions SET number = number + 1, digest = file_digest, source = file WHERE scheduler = name;
    INSERT INTO sidereal.digests VALUES (name, file_digest) ON CONFLICT DO NOTHING;
    PERFORM pg_notify(channel, 'all');
    RETURN latest.number + 1;
END $$;

-- The remaining functions are for applications. They lock nothing that the cluster needs, however long
-- their transactions last. They send no NOTIFY, which would serialize the applications' commits and rule
-- out two-phase commit.

-- requested returns the state of the job that a request is for.
CREATE FUNCTION sidereal.requested(name text, job_key text, request_key text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    state text := (SELECT document FROM sidereal.jobs WHERE scheduler = name AND job = job_key);
BEGIN
    IF state IS NULL AND NOT EXISTS (SELECT FROM sidereal.schedulers WHERE scheduler = name AND ledger IS NOT NULL) THEN
        RAISE 'no scheduler named % has run on this database', quote_nullable(name)
        USING ERRCODE = 'undefined_object', HINT = 'Give its scheduler.name, and start it first.';
    ELSIF state IS NULL THEN
        RAISE 'the scheduler % has no job named %', quote_literal(name), quote_nullable(job_key)
        USING ERRCODE = 'undefined_object', HINT = '"sidereal jobs" lists them.';
    ELSIF octet_length(request_key) > 1024 THEN
        RAISE 'the key is past the limit of 1024 bytes' USING ERRCODE = 'program_limit_exceeded', HINT = 'Use a hash of it.';
    END IF;
    -- A SQL_ASCII database takes any bytes, and the leader could not read them back. This raises an error for them.
    PERFORM convert_to(request_key, 'UTF8');
    -- jsonb refuses some escapes, and no part that is read here has any.
    RETURN regexp_replace(state, E'\\\\u[0-9a-fA-F]{4}', E'\\\\u0020', 'g');
END $$;

CREATE FUNCTION sidereal.schedule(scheduler text, job text, at timestamptz DEFAULT NULL, inputs jsonb DEFAULT NULL, key text DEFAULT NULL)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    state jsonb := sidereal.requested(scheduler, job, key);
    due   timestamp := coalesce(at, clock_timestamp()) AT TIME ZONE 'UTC';
    given jsonb := coalesce(nullif(inputs, 'null'), '{}');
    entry record;
BEGIN
    IF state ? 'removed_at' THEN
        RAISE 'the job % has been removed', quote_literal(job) USING ERRCODE = 'undefined_object', HINT = '"sidereal jobs" lists those there are.';
    ELSIF state ? 'listens' THEN
        RAISE '% is a listener, which only events run', quote_literal(job) USING ERRCODE = 'invalid_parameter_value';
    ELSIF state ? 'only_watches' THEN
        RAISE '% runs only for a watched file', quote_literal(job) USING ERRCODE = 'invalid_parameter_value';
    ELSIF due < '1971-01-01' OR due >= '9999-01-01' THEN
        RAISE 'the year must be from 1971 to 9998' USING ERRCODE = 'invalid_parameter_value';
    ELSIF jsonb_typeof(given) <> 'object' THEN
        RAISE 'the inputs must be a JSON object' USING ERRCODE = 'invalid_parameter_value', HINT = 'Write them as {"name": "value"}.';
    ELSIF octet_length(given::text) > 1048576 THEN
        RAISE 'the inputs are past the limit of 1 MiB' USING ERRCODE = 'program_limit_exceeded', HINT = 'Give the job the id of a row to read.';
    END IF;
    PERFORM convert_to(given::text, 'UTF8');
    FOR entry IN SELECT * FROM jsonb_each(given) AS e (name, value) LOOP
        IF NOT coalesce(state -> 'accepts', '[]') ? entry.name THEN
            RAISE 'the job % has no input %', quote_literal(job), quote_literal(entry.name)
            USING ERRCODE = 'invalid_parameter_value', HINT = format('It declares %s.', coalesce(state ->> 'accepts', 'none'));
        ELSIF jsonb_typeof(entry.value) <> 'string' THEN
            RAISE 'the input % is not text', quote_literal(entry.name) USING ERRCODE = 'invalid_parameter_value', HINT = 'Cast it with ::text.';
        END IF;
    END LOOP;
    INSERT INTO sidereal.inbox (scheduler, kind, body) VALUES (scheduler, 'application', json_build_object(
        'verb', 'trigger', 'job', job, 'at', to_char(due, 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'), 'inputs', given, 'key', key));
END $$;

CREATE FUNCTION sidereal.unschedule(scheduler text, job text, key text)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM sidereal.requested(scheduler, job, key);
    IF coalesce(key, '') = '' THEN
        RAISE 'the key is empty' USING ERRCODE = 'invalid_parameter_value', HINT = 'Give the key that the run was scheduled with.';
    END IF;
    INSERT INTO sidereal.inbox (scheduler, kind, body)
    VALUES (scheduler, 'application', json_build_object('verb', 'cancel', 'job', job, 'key', key));
END $$;

REVOKE ALL ON FUNCTION sidereal.schedule, sidereal.unschedule FROM PUBLIC;
