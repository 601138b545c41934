-- A kind is 0 for a success, 1 for any other final record, and 2 and 3 for their output.
-- The sizes are those of the package pruning.

-- The locks are taken in the order in which a commit takes them.
LOCK TABLE sidereal.runs, sidereal.outputs, sidereal.tally_changes;

-- Nodes of earlier versions need this table to prune. They must no longer
-- prune, because they would not note in sidereal.pruned what they delete.
DROP TABLE sidereal.tallies;
DROP INDEX sidereal.spared_by_job;

-- final_by_end gives the order of pruning. It also finds by scheduled time the records
-- that ended within 10 seconds of that time. The other two indexes find the rest.
CREATE INDEX final_by_end ON sidereal.runs (scheduler, job, CAST(status <> 'succeeded' AS integer), finished_at, id)
    WHERE stage = 2 AND job IS NOT NULL;
CREATE INDEX final_late ON sidereal.runs (scheduler, job, scheduled_at, finished_at)
    WHERE stage = 2 AND last_at = scheduled_at AND NOT (finished_at - scheduled_at BETWEEN 0 AND 10000);
CREATE INDEX final_ranges ON sidereal.runs (scheduler, job, last_at, scheduled_at) WHERE stage = 2 AND last_at <> scheduled_at;

CREATE FUNCTION sidereal.record_size(job text, trigger_name text, key text, error text, detail text)
RETURNS bigint LANGUAGE sql IMMUTABLE AS $$
    SELECT 300::bigint + octet_length(job) + octet_length(trigger_name) + octet_length(key) + octet_length(error)
        + coalesce(octet_length(detail), 0)
$$;

-- These columns are copied from an output's record once that is final. Until then they are NULL.
ALTER TABLE sidereal.outputs ADD job text COLLATE "C", ADD kind integer, ADD finished_at bigint;

CREATE FUNCTION sidereal.label_output() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    SELECT job, 2 + CAST(status <> 'succeeded' AS integer), finished_at INTO NEW.job, NEW.kind, NEW.finished_at
    FROM (SELECT job, status, finished_at, stage FROM sidereal.runs WHERE scheduler = NEW.scheduler AND id = NEW.run OFFSET 0) r
    WHERE stage = 2;
    RETURN NEW;
END $$;
CREATE TRIGGER label_output BEFORE INSERT OR UPDATE ON sidereal.outputs FOR EACH ROW EXECUTE FUNCTION sidereal.label_output();
UPDATE sidereal.outputs SET job = NULL; -- The trigger fills the columns.
CREATE INDEX outputs_by_end ON sidereal.outputs (scheduler, job, kind, finished_at, run) WHERE job IS NOT NULL;

-- A job has as much of a kind as its usage and its tally_changes add up to.
-- A commit only appends rows of changes, and pruning adds those to usage.
CREATE TABLE sidereal.usage (
    scheduler text COLLATE "C",
    job       text COLLATE "C",
    kind      integer,
    items     bigint NOT NULL,
    bytes     bigint NOT NULL,
    PRIMARY KEY (scheduler, job, kind)
) WITH (fillfactor = 50);
INSERT INTO sidereal.usage
    SELECT scheduler, job, CAST(status <> 'succeeded' AS integer), count(*), sum(sidereal.record_size(job, trigger_name, key, error, detail))
    FROM sidereal.runs WHERE stage = 2 GROUP BY 1, 2, 3
    UNION ALL
    SELECT scheduler, job, kind, count(*), sum(100 + octet_length(data)) FROM sidereal.outputs WHERE job IS NOT NULL GROUP BY 1, 2, 3;

-- kinds and sizes have an element for each of jobs. They are NULL if change is 0.
DELETE FROM sidereal.tally_changes;
ALTER TABLE sidereal.tally_changes ADD kinds integer[], ADD sizes bigint[];

CREATE OR REPLACE FUNCTION sidereal.tally() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    addresses tid[];
BEGIN
    IF TG_OP <> 'DELETE' THEN
        INSERT INTO sidereal.tally_changes
        SELECT scheduler, array_agg(job), 1, array_agg(CAST(status <> 'succeeded' AS integer)),
            array_agg(sidereal.record_size(job, trigger_name, key, error, detail))
        FROM added WHERE stage = 2 GROUP BY 1;
    END IF;
    IF TG_OP <> 'INSERT' THEN
        INSERT INTO sidereal.tally_changes
        SELECT scheduler, array_agg(job), -1, array_agg(CAST(status <> 'succeeded' AS integer)),
            array_agg(sidereal.record_size(job, trigger_name, key, error, detail))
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

CREATE FUNCTION sidereal.tally_outputs() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP <> 'DELETE' THEN
        INSERT INTO sidereal.tally_changes SELECT scheduler, array_agg(job), 1, array_agg(kind), array_agg(100 + octet_length(data))
        FROM added WHERE job IS NOT NULL GROUP BY 1;
    END IF;
    IF TG_OP <> 'INSERT' THEN
        INSERT INTO sidereal.tally_changes SELECT scheduler, array_agg(job), -1, array_agg(kind), array_agg(100 + octet_length(data))
        FROM removed WHERE job IS NOT NULL GROUP BY 1;
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER tally_insert AFTER INSERT ON sidereal.outputs
    REFERENCING NEW TABLE AS added EXECUTE FUNCTION sidereal.tally_outputs();
CREATE TRIGGER tally_update AFTER UPDATE ON sidereal.outputs
    REFERENCING OLD TABLE AS removed NEW TABLE AS added EXECUTE FUNCTION sidereal.tally_outputs();
CREATE TRIGGER tally_delete AFTER DELETE ON sidereal.outputs
    REFERENCING OLD TABLE AS removed EXECUTE FUNCTION sidereal.tally_outputs();

-- pruned has the scheduled times of the records that pruning has deleted. Its kind is
-- 0 for all records, 1 for the successes of scheduled runs, and 2 for those of backfills.
CREATE TABLE sidereal.pruned (
    scheduler text COLLATE "C",
    job       text COLLATE "C",
    kind      integer,
    first_at  bigint NOT NULL,
    last_at   bigint NOT NULL,
    PRIMARY KEY (scheduler, job, kind)
) WITH (fillfactor = 50);

-- Earlier versions did not note what they pruned, so any time before a job's oldest record may have been.
INSERT INTO sidereal.pruned SELECT scheduler, job, kind, 0, oldest - 1 FROM generate_series(0, 1) kind, (
    SELECT scheduler, job, coalesce(min(scheduled_at) FILTER (WHERE trigger_id <> 0), min(finished_at)) AS oldest
    FROM sidereal.runs WHERE stage = 2 GROUP BY 1, 2) r JOIN sidereal.jobs USING (scheduler, job);

-- Each role gets the rights on the new tables that it has on sidereal.runs.
DECLARE
    granted record;
BEGIN
    FOR granted IN SELECT grantee::regrole::text AS role, privilege_type AS privilege
        FROM pg_catalog.pg_class, aclexplode(relacl) WHERE oid = 'sidereal.runs'::regclass AND grantee <> 0
    LOOP
        EXECUTE format('GRANT %s ON sidereal.usage, sidereal.pruned TO %s', granted.privilege, granted.role);
    END LOOP;
END;
