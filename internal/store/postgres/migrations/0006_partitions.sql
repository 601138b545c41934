-- Running nodes lock these tables in different orders when they commit and when they prune.
-- So this releases its locks and tries again, before a wait could end one of their transactions as a deadlock.
FOR attempt IN 1..30 LOOP
    BEGIN
        SET LOCAL lock_timeout = '100ms';
        LOCK TABLE sidereal.positions, sidereal.runs, sidereal.outputs, sidereal.tally_changes;
        SET LOCAL lock_timeout TO DEFAULT;
        EXIT;
    EXCEPTION WHEN lock_not_available THEN
        PERFORM pg_sleep(0.2);
    END;
END LOOP;

-- job, name and partition_name are set only for an added trigger, and wake_at only for a paged one.
ALTER TABLE sidereal.positions ADD job text COLLATE "C", ADD name text COLLATE "C", ADD partition_name text COLLATE "C",
    ADD in_snapshot boolean NOT NULL DEFAULT true, ADD wake_at bigint;

-- This form of put_positions reads the job and the name from the document. It fills the new columns below. The leader
-- of the previous release also calls it, until an upgraded node takes over.
CREATE OR REPLACE FUNCTION sidereal.put_positions(name text, ids bigint[], documents text[]) RETURNS void LANGUAGE sql AS $$
    INSERT INTO sidereal.positions (scheduler, id, document, job, name)
    SELECT $1, id, document, added ->> 'job', CASE WHEN added IS NOT NULL THEN coalesce(added ->> 'name', '') END
    FROM unnest($2, $3) p (id, document) LEFT JOIN LATERAL (
        -- jsonb refuses an escaped NUL, and in a SQL_ASCII database any escape beyond ASCII. Those become spaces.
        SELECT regexp_replace(document, E'\\\\u(0000|(?!00[0-7])[0-9a-fA-F]{4})', E'\\\\u0020', 'g')::jsonb AS added
    ) parsed ON added ? 'added'
    ON CONFLICT (scheduler, id) DO UPDATE SET document = excluded.document, job = excluded.job, name = excluded.name,
        in_snapshot = true, wake_at = NULL
$$;
PERFORM sidereal.put_positions(scheduler, ids, documents) FROM (
    SELECT scheduler, array_agg(id) AS ids, array_agg(document) AS documents
    FROM sidereal.positions WHERE document LIKE '%"added":%' GROUP BY scheduler, id / 1000) pages;

-- A query selects one of these indexes by its ORDER BY, as with sidereal.runs.
CREATE INDEX positions_in_snapshot ON sidereal.positions (scheduler, (id + 0)) WHERE in_snapshot;
CREATE INDEX triggers_by_name ON sidereal.positions (scheduler, job, name) WHERE name <> '';
CREATE INDEX triggers_by_partition ON sidereal.positions (scheduler, job, partition_name, name) WHERE partition_name IS NOT NULL;
CREATE INDEX triggers_by_wake_time ON sidereal.positions (scheduler, job, wake_at, name) WHERE wake_at IS NOT NULL;

CREATE FUNCTION sidereal.put_positions(text, bigint[], text[], text[], text[], boolean[], bigint[], text[])
RETURNS void LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    INSERT INTO sidereal.positions (scheduler, id, job, name, partition_name, in_snapshot, wake_at, document)
    SELECT $1, unnest($2), unnest($3), unnest($4), unnest($5), unnest($6), unnest($7), unnest($8)
    ON CONFLICT (scheduler, id) DO UPDATE SET job = excluded.job, name = excluded.name, partition_name = excluded.partition_name,
        in_snapshot = excluded.in_snapshot, wake_at = excluded.wake_at, document = excluded.document;
END $$;

-- partitions and partition_data are like jobs and job_data, for named partitions.
CREATE TABLE sidereal.partitions (
    scheduler text COLLATE "C",
    job       text COLLATE "C",
    name      text COLLATE "C",
    paged     boolean NOT NULL,
    unhealthy boolean NOT NULL,
    wake_at   bigint,
    document  text NOT NULL,
    PRIMARY KEY (scheduler, job, name)
) WITH (fillfactor = 70);
CREATE INDEX partitions_not_paged ON sidereal.partitions (scheduler, (job || '')) WHERE NOT paged;
CREATE INDEX partitions_unhealthy ON sidereal.partitions (scheduler, job, (name || '')) WHERE unhealthy;
CREATE INDEX partitions_by_wake_time ON sidereal.partitions (scheduler, job, wake_at, name) WHERE wake_at IS NOT NULL;

CREATE FUNCTION sidereal.put_partitions(text, text[], text[], boolean[], boolean[], bigint[], text[])
RETURNS void LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    INSERT INTO sidereal.partitions SELECT $1, unnest($2), unnest($3), unnest($4), unnest($5), unnest($6), unnest($7)
    ON CONFLICT (scheduler, job, name) DO UPDATE
    SET paged = excluded.paged, unhealthy = excluded.unhealthy, wake_at = excluded.wake_at, document = excluded.document;
END $$;

CREATE TABLE sidereal.partition_data (
    scheduler text COLLATE "C",
    job       text COLLATE "C",
    name      text COLLATE "C",
    document  text NOT NULL,
    PRIMARY KEY (scheduler, job, name)
);

-- A run that had nothing to do now counts as a success. The old triggers move its size to that kind.
-- A statement near the end of this file restores its status.
UPDATE sidereal.runs SET status = 'succeeded' WHERE status = 'skipped' AND reason = 'nothing-to-do';

DROP INDEX sidereal.queued_by_time, sidereal.final_by_end;
ALTER TABLE sidereal.runs ADD partition_name text COLLATE "C" NOT NULL DEFAULT '', ALTER trigger_name TYPE text COLLATE "C";

-- The indexes whose names begin with "partitioned" order the records of all a job's named partitions together. Their
-- condition uses octet_length, so that the planner cannot choose them in a query for one partition.
CREATE INDEX queued_by_time ON sidereal.runs (scheduler, job, partition_name, due_at, id) WHERE stage = 0;
CREATE INDEX partitioned_queued ON sidereal.runs (scheduler, job, due_at, id) WHERE stage = 0 AND octet_length(partition_name) > 0;
CREATE INDEX final_by_end ON sidereal.runs (scheduler, job, partition_name,
    CAST(status <> 'succeeded' AND (status <> 'skipped' OR reason <> 'nothing-to-do') AS integer), finished_at, id)
    WHERE stage = 2 AND job IS NOT NULL;
CREATE INDEX partitioned_by_end ON sidereal.runs (scheduler, job,
    CAST(status <> 'succeeded' AND (status <> 'skipped' OR reason <> 'nothing-to-do') AS integer), finished_at, id)
    WHERE stage = 2 AND octet_length(partition_name) > 0;
CREATE INDEX retrying_by_job ON sidereal.runs (scheduler, job, (id - 0)) WHERE status = 'retrying';
CREATE INDEX retrying_by_partition ON sidereal.runs (scheduler, partition_name, job, (1 * id)) WHERE status = 'retrying';
-- by_trigger has only the records of triggers that have a name.
CREATE INDEX by_trigger ON sidereal.runs (scheduler, job, trigger_name, (id * 1)) WHERE status <> 'running'
    AND trigger_name <> '' AND trigger_name <> 'manual' AND trigger_name <> 'timer' AND trigger_name NOT LIKE '% %' AND trigger_name NOT LIKE '@%';

-- This form of put_runs also takes the partitions.
CREATE FUNCTION sidereal.put_runs(
    text, bigint[], text[], text[], bigint[], bigint[], bigint[], bigint[], bigint[], text[],
    bigint[], bigint[], text[], text[], text[], bigint[], text[], bigint[], text[], smallint[], text[]
) RETURNS void LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    INSERT INTO sidereal.runs
    SELECT $1, unnest($2), unnest($3), unnest($4), unnest($5), unnest($6), unnest($7), unnest($8), unnest($9), unnest($10),
        unnest($11), unnest($12), unnest($13), unnest($14), unnest($15), unnest($16), unnest($17), unnest($18), unnest($19), unnest($20),
        false, unnest($21)
    ON CONFLICT (scheduler, id) DO UPDATE SET
        job = excluded.job, trigger_name = excluded.trigger_name, trigger_id = excluded.trigger_id,
        scheduled_at = excluded.scheduled_at, last_at = excluded.last_at, count = excluded.count, due_at = excluded.due_at,
        key = excluded.key, started_at = excluded.started_at, finished_at = excluded.finished_at, status = excluded.status,
        reason = excluded.reason, error = excluded.error, attempt = excluded.attempt, node = excluded.node,
        session = excluded.session, detail = excluded.detail, stage = excluded.stage, spared = false,
        partition_name = excluded.partition_name;
END $$;

CREATE FUNCTION sidereal.record_kind(status text, reason text) RETURNS integer LANGUAGE sql IMMUTABLE AS $$
    SELECT CAST(status <> 'succeeded' AND (status <> 'skipped' OR reason <> 'nothing-to-do') AS integer)
$$;

-- In usage and outputs, the items of all a job's named partitions are under the job's key followed by "::".
ALTER TABLE sidereal.outputs ADD partition_name text COLLATE "C";
CREATE INDEX outputs_by_partition ON sidereal.outputs (scheduler, rtrim(job, ':'), partition_name, kind, finished_at, run)
    WHERE partition_name IS NOT NULL;

CREATE OR REPLACE FUNCTION sidereal.label_output() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    SELECT CASE WHEN partition_name = '' THEN job ELSE job || '::' END, nullif(partition_name, ''),
        2 + sidereal.record_kind(status, reason), finished_at
    INTO NEW.job, NEW.partition_name, NEW.kind, NEW.finished_at
    FROM (SELECT job, partition_name, status, reason, finished_at, stage
        FROM sidereal.runs WHERE scheduler = NEW.scheduler AND id = NEW.run OFFSET 0) r
    WHERE stage = 2;
    RETURN NEW;
END $$;

-- partition_usage is how much of each kind a named partition has. Package pruning explains review_at and version.
CREATE TABLE sidereal.partition_usage (
    scheduler text COLLATE "C",
    job       text COLLATE "C",
    name      text COLLATE "C",
    items_0   bigint NOT NULL,
    bytes_0   bigint NOT NULL,
    items_1   bigint NOT NULL,
    bytes_1   bigint NOT NULL,
    items_2   bigint NOT NULL,
    bytes_2   bigint NOT NULL,
    items_3   bigint NOT NULL,
    bytes_3   bigint NOT NULL,
    version   bigint NOT NULL,
    review_at bigint,
    PRIMARY KEY (scheduler, job, name)
);
CREATE INDEX partitions_to_review ON sidereal.partition_usage (scheduler, review_at, job, name) WHERE review_at IS NOT NULL;
CREATE INDEX partitions_without_history ON sidereal.partition_usage (scheduler, version)
    WHERE items_0 = 0 AND items_1 = 0 AND items_2 = 0 AND items_3 = 0 AND bytes_0 = 0 AND bytes_1 = 0 AND bytes_2 = 0 AND bytes_3 = 0;
CREATE INDEX large_partitions_0 ON sidereal.partition_usage (scheduler, job, bytes_0 DESC, name) WHERE bytes_0 >= 8192;
CREATE INDEX large_partitions_1 ON sidereal.partition_usage (scheduler, job, bytes_1 DESC, name) WHERE bytes_1 >= 8192;
CREATE INDEX large_partitions_2 ON sidereal.partition_usage (scheduler, job, bytes_2 DESC, name) WHERE bytes_2 >= 8192;
CREATE INDEX large_partitions_3 ON sidereal.partition_usage (scheduler, job, bytes_3 DESC, name) WHERE bytes_3 >= 8192;

-- partition_rules has the pruning.Rules that review_at is based on.
CREATE TABLE sidereal.partition_rules (
    scheduler text COLLATE "C" PRIMARY KEY,
    max_runs  bigint NOT NULL,
    newest    bigint NOT NULL,
    applied   boolean NOT NULL
);

-- partitions and ends have an element for each of jobs, or are NULL. Renaming sizes stops the nodes of earlier
-- releases from pruning, because they would not update partition_usage.
ALTER TABLE sidereal.tally_changes RENAME sizes TO item_sizes;
ALTER TABLE sidereal.tally_changes ADD partitions text[] COLLATE "C", ADD ends bigint[];

CREATE OR REPLACE FUNCTION sidereal.tally() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    addresses tid[];
BEGIN
    IF TG_OP <> 'DELETE' THEN
        INSERT INTO sidereal.tally_changes
        SELECT scheduler, array_agg(job), 1, array_agg(sidereal.record_kind(status, reason)),
            array_agg(sidereal.record_size(job, trigger_name, key, error, detail) + octet_length(partition_name)),
            array_agg(partition_name), array_agg(finished_at)
        FROM added WHERE stage = 2 GROUP BY 1;
    END IF;
    IF TG_OP <> 'INSERT' THEN
        INSERT INTO sidereal.tally_changes
        SELECT scheduler, array_agg(job), -1, array_agg(sidereal.record_kind(status, reason)),
            array_agg(sidereal.record_size(job, trigger_name, key, error, detail) + octet_length(partition_name)),
            array_agg(partition_name)
        FROM removed WHERE stage = 2 GROUP BY 1;
    END IF;
    IF TG_OP = 'UPDATE' THEN
        addresses := ARRAY(SELECT o.ctid
            FROM (SELECT scheduler, id FROM added WHERE stage = 2 UNION ALL SELECT scheduler, id FROM removed WHERE stage = 2) r,
            LATERAL (SELECT ctid FROM sidereal.outputs WHERE scheduler = r.scheduler AND run = r.id OFFSET 0) o);
        IF addresses <> '{}' THEN
            UPDATE sidereal.outputs SET job = NULL WHERE ctid = ANY (addresses); -- label_output fills the columns.
        END IF;
    END IF;
    RETURN NULL;
END $$;

CREATE OR REPLACE FUNCTION sidereal.tally_outputs() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP <> 'DELETE' THEN
        INSERT INTO sidereal.tally_changes
        SELECT scheduler, array_agg(rtrim(job, ':')), 1, array_agg(kind), array_agg(100 + octet_length(data)), array_agg(partition_name)
        FROM added WHERE job IS NOT NULL GROUP BY 1;
    END IF;
    IF TG_OP <> 'INSERT' THEN
        INSERT INTO sidereal.tally_changes
        SELECT scheduler, array_agg(rtrim(job, ':')), -1, array_agg(kind), array_agg(100 + octet_length(data)), array_agg(partition_name)
        FROM removed WHERE job IS NOT NULL GROUP BY 1;
    END IF;
    RETURN NULL;
END $$;

UPDATE sidereal.runs SET status = 'skipped' WHERE status = 'succeeded' AND reason = 'nothing-to-do';

-- Each role gets the rights on the new tables that it has on sidereal.runs.
DECLARE
    granted record;
BEGIN
    FOR granted IN SELECT grantee::regrole::text AS role, privilege_type AS privilege
        FROM pg_catalog.pg_class, aclexplode(relacl) WHERE oid = 'sidereal.runs'::regclass AND grantee <> 0
    LOOP
        EXECUTE format('GRANT %s ON sidereal.partitions, sidereal.partition_data, sidereal.partition_usage, sidereal.partition_rules TO %s',
            granted.privilege, granted.role);
    END LOOP;
END;
