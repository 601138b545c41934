-- job, name and partition_name are set only for an added trigger, and wake_at only for a paged one.
ALTER TABLE positions ADD COLUMN job TEXT;
ALTER TABLE positions ADD COLUMN name TEXT;
ALTER TABLE positions ADD COLUMN partition_name TEXT;
ALTER TABLE positions ADD COLUMN in_snapshot INTEGER NOT NULL DEFAULT 1;
ALTER TABLE positions ADD COLUMN wake_at INTEGER;
UPDATE positions SET job = document ->> 'job', name = coalesce(document ->> 'name', '')
    WHERE json_type(document, '$.added') = 'object';

CREATE INDEX positions_in_snapshot ON positions (id) WHERE in_snapshot;
CREATE INDEX triggers_by_name ON positions (job, name) WHERE name IS NOT NULL;
CREATE INDEX triggers_by_partition ON positions (job, partition_name, name) WHERE partition_name IS NOT NULL;
CREATE INDEX triggers_by_wake_time ON positions (job, wake_at, name) WHERE wake_at IS NOT NULL;

-- partitions and partition_data are like jobs and job_data, for named partitions.
CREATE TABLE partitions (
    job       TEXT NOT NULL,
    name      TEXT NOT NULL,
    paged     INTEGER NOT NULL,
    unhealthy INTEGER NOT NULL,
    wake_at   INTEGER,
    document  TEXT NOT NULL
) STRICT;
CREATE UNIQUE INDEX partitions_by_name ON partitions (job, name);
CREATE INDEX partitions_not_paged ON partitions (job, name) WHERE NOT paged;
CREATE INDEX partitions_unhealthy ON partitions (job, name) WHERE unhealthy;
CREATE INDEX partitions_by_wake_time ON partitions (job, wake_at, name) WHERE wake_at IS NOT NULL;

CREATE TABLE partition_data (
    job      TEXT NOT NULL,
    name     TEXT NOT NULL,
    document TEXT NOT NULL,
    PRIMARY KEY (job, name)
) STRICT;

-- A run that had nothing to do now counts as a success. The old triggers move its size to that kind.
-- The last statement of this file restores its status.
UPDATE runs SET status = 'succeeded' WHERE status <> 'succeeded' AND status = 'skipped' AND reason = 'nothing-to-do';

DROP TRIGGER run_inserted;
DROP TRIGGER final_run_replaced;
DROP TRIGGER run_ended;
DROP TRIGGER run_deleted;
DROP TRIGGER output_inserted;
DROP TRIGGER output_deleted;
DROP INDEX queued_by_time;
DROP INDEX final_by_end;

-- A record's size is now its column size plus the length of partition_name.
ALTER TABLE runs ADD COLUMN partition_name TEXT NOT NULL DEFAULT '';

-- The indexes whose names begin with "partitioned" order the records of all a job's named partitions together.
CREATE INDEX queued_by_time ON runs (job, partition_name, due_at) WHERE stage = 0;
CREATE INDEX partitioned_queued ON runs (job, due_at) WHERE stage = 0 AND octet_length(partition_name) > 0;
CREATE INDEX final_by_end ON runs
    (job, partition_name, CAST(status <> 'succeeded' AND (status <> 'skipped' OR reason <> 'nothing-to-do') AS integer), finished_at)
    WHERE stage = 2;
CREATE INDEX partitioned_by_end ON runs
    (job, CAST(status <> 'succeeded' AND (status <> 'skipped' OR reason <> 'nothing-to-do') AS integer), finished_at)
    WHERE stage = 2 AND octet_length(partition_name) > 0;
CREATE INDEX retrying_by_job ON runs (job) WHERE status = 'retrying';
CREATE INDEX retrying_by_partition ON runs (partition_name, job) WHERE status = 'retrying';
-- by_trigger has only the records of triggers that have a name.
CREATE INDEX by_trigger ON runs (job, trigger_name) WHERE status <> 'running'
    AND trigger_name <> '' AND trigger_name <> 'manual' AND trigger_name <> 'timer' AND trigger_name NOT LIKE '% %' AND trigger_name NOT LIKE '@%';

-- In usage and final_outputs, the items of all a job's named partitions are under the job's key followed by "::".
ALTER TABLE final_outputs ADD COLUMN partition_name TEXT NOT NULL DEFAULT '';
CREATE INDEX outputs_by_partition ON final_outputs (job, partition_name, kind, finished_at, run, size) WHERE partition_name <> '';

-- partition_usage is how much of each kind a named partition has. Package pruning explains review_at and version.
CREATE TABLE partition_usage (
    job       TEXT NOT NULL,
    name      TEXT NOT NULL,
    items_0   INTEGER NOT NULL,
    bytes_0   INTEGER NOT NULL,
    items_1   INTEGER NOT NULL,
    bytes_1   INTEGER NOT NULL,
    items_2   INTEGER NOT NULL,
    bytes_2   INTEGER NOT NULL,
    items_3   INTEGER NOT NULL,
    bytes_3   INTEGER NOT NULL,
    version   INTEGER NOT NULL,
    review_at INTEGER,
    PRIMARY KEY (job, name)
) STRICT, WITHOUT ROWID;
CREATE INDEX partitions_to_review ON partition_usage (review_at, job, name) WHERE review_at IS NOT NULL;
CREATE INDEX large_partitions_0 ON partition_usage (job, bytes_0 DESC, name) WHERE bytes_0 >= 8192;
CREATE INDEX large_partitions_1 ON partition_usage (job, bytes_1 DESC, name) WHERE bytes_1 >= 8192;
CREATE INDEX large_partitions_2 ON partition_usage (job, bytes_2 DESC, name) WHERE bytes_2 >= 8192;
CREATE INDEX large_partitions_3 ON partition_usage (job, bytes_3 DESC, name) WHERE bytes_3 >= 8192;

-- partition_rules has the pruning.Rules that review_at is based on.
CREATE TABLE partition_rules (
    id       INTEGER PRIMARY KEY CHECK (id = 1),
    max_runs INTEGER NOT NULL,
    newest   INTEGER NOT NULL,
    applied  INTEGER NOT NULL
) STRICT;

-- partition_changes is always empty. Inserting a row into it changes partition_usage. items is 1 or -1.
CREATE VIEW partition_changes (job, name, kind, items, bytes, finished_at) AS SELECT '', '', 0, 0, 0, 0 WHERE false;

CREATE TRIGGER partition_changed INSTEAD OF INSERT ON partition_changes BEGIN
    INSERT INTO partition_usage VALUES (new.job, new.name,
        (new.kind = 0) * new.items, (new.kind = 0) * new.bytes, (new.kind = 1) * new.items, (new.kind = 1) * new.bytes,
        (new.kind = 2) * new.items, (new.kind = 2) * new.bytes, (new.kind = 3) * new.items, (new.kind = 3) * new.bytes,
        0, new.finished_at)
    ON CONFLICT DO UPDATE SET version = version + 1,
        items_0 = items_0 + excluded.items_0, bytes_0 = bytes_0 + excluded.bytes_0,
        items_1 = items_1 + excluded.items_1, bytes_1 = bytes_1 + excluded.bytes_1,
        items_2 = items_2 + excluded.items_2, bytes_2 = bytes_2 + excluded.bytes_2,
        items_3 = items_3 + excluded.items_3, bytes_3 = bytes_3 + excluded.bytes_3;
    -- This is a separate statement, because setting review_at writes to its index even if the value is the same.
    UPDATE partition_usage SET review_at = 0
        WHERE new.items > 0 AND new.kind < 2 AND job = new.job AND name = new.name AND review_at IS NOT 0
        AND (review_at IS NULL OR review_at > new.finished_at
            OR items_0 + items_1 > (SELECT max_runs FROM partition_rules WHERE max_runs > 0));
    DELETE FROM partition_usage
        WHERE new.items < 0 AND job = new.job AND name = new.name AND items_0 + items_1 + items_2 + items_3 = 0;
END;

CREATE TRIGGER partition_deleted AFTER DELETE ON partitions BEGIN
    UPDATE partition_usage SET review_at = 0, version = version + 1 WHERE job = old.job AND name = old.name;
END;

-- partitioned_records is always empty too. Inserting a row into it counts a final record of a named partition, with
-- its output. If items is -1, it subtracts them.
CREATE VIEW partitioned_records (id, job, name, kind, items, size, finished_at) AS SELECT 0, '', '', 0, 0, 0, 0 WHERE false;

CREATE TRIGGER partitioned_record_changed INSTEAD OF INSERT ON partitioned_records BEGIN
    INSERT INTO usage VALUES (new.job || '::', new.kind, new.items, new.items * (new.size + octet_length(new.name)))
        ON CONFLICT DO UPDATE SET items = items + excluded.items, bytes = bytes + excluded.bytes;
    INSERT INTO partition_changes
        VALUES (new.job, new.name, new.kind, new.items, new.items * (new.size + octet_length(new.name)), new.finished_at);
END;

CREATE TRIGGER partitioned_output_found INSTEAD OF INSERT ON partitioned_records
WHEN EXISTS (SELECT 1 FROM outputs WHERE run = new.id) BEGIN
    DELETE FROM final_outputs
        WHERE new.items < 0 AND job = new.job || '::' AND kind = 2 + new.kind AND finished_at = new.finished_at AND run = new.id;
    INSERT INTO final_outputs SELECT new.job || '::', 2 + new.kind, new.finished_at, run, 100 + length(data), new.name
        FROM outputs WHERE new.items > 0 AND run = new.id;
END;

CREATE TRIGGER partitioned_run_inserted AFTER INSERT ON runs WHEN new.stage = 2 AND new.partition_name <> '' BEGIN
    INSERT INTO partitioned_records VALUES (new.id, new.job, new.partition_name,
        new.status <> 'succeeded' AND (new.status <> 'skipped' OR new.reason <> 'nothing-to-do'), 1, new.size, new.finished_at);
END;

CREATE TRIGGER partitioned_run_replaced BEFORE UPDATE ON runs WHEN old.stage = 2 AND old.partition_name <> '' BEGIN
    INSERT INTO partitioned_records VALUES (old.id, old.job, old.partition_name,
        old.status <> 'succeeded' AND (old.status <> 'skipped' OR old.reason <> 'nothing-to-do'), -1, old.size, old.finished_at);
END;

CREATE TRIGGER partitioned_run_ended AFTER UPDATE ON runs WHEN new.stage = 2 AND new.partition_name <> '' BEGIN
    INSERT INTO partitioned_records VALUES (new.id, new.job, new.partition_name,
        new.status <> 'succeeded' AND (new.status <> 'skipped' OR new.reason <> 'nothing-to-do'), 1, new.size, new.finished_at);
END;

CREATE TRIGGER partitioned_run_deleted BEFORE DELETE ON runs WHEN old.stage = 2 AND old.partition_name <> '' BEGIN
    INSERT INTO partitioned_records VALUES (old.id, old.job, old.partition_name,
        old.status <> 'succeeded' AND (old.status <> 'skipped' OR old.reason <> 'nothing-to-do'), -1, old.size, old.finished_at);
END;

CREATE TRIGGER partitioned_output_inserted AFTER INSERT ON final_outputs WHEN new.partition_name <> '' BEGIN
    INSERT INTO partition_changes VALUES (rtrim(new.job, ':'), new.partition_name, new.kind, 1, new.size, new.finished_at);
END;

CREATE TRIGGER partitioned_output_deleted AFTER DELETE ON final_outputs WHEN old.partition_name <> '' BEGIN
    INSERT INTO partition_changes VALUES (rtrim(old.job, ':'), old.partition_name, old.kind, -1, -old.size, old.finished_at);
END;

-- The next four triggers are for the records that have no partition.
CREATE TRIGGER run_inserted AFTER INSERT ON runs WHEN new.stage = 2 AND new.partition_name = '' BEGIN
    INSERT INTO usage
        VALUES (new.job, new.status <> 'succeeded' AND (new.status <> 'skipped' OR new.reason <> 'nothing-to-do'), 1, new.size)
        ON CONFLICT DO UPDATE SET items = items + 1, bytes = bytes + excluded.bytes;
END;

CREATE TRIGGER final_run_replaced BEFORE UPDATE ON runs WHEN old.stage = 2 AND old.partition_name = '' BEGIN
    UPDATE usage SET items = items - 1, bytes = bytes - old.size
        WHERE job = old.job AND kind = (old.status <> 'succeeded' AND (old.status <> 'skipped' OR old.reason <> 'nothing-to-do'));
    DELETE FROM final_outputs WHERE job = old.job AND finished_at = old.finished_at AND run = old.id
        AND kind = 2 + (old.status <> 'succeeded' AND (old.status <> 'skipped' OR old.reason <> 'nothing-to-do'));
END;

CREATE TRIGGER run_ended AFTER UPDATE ON runs WHEN new.stage = 2 AND new.partition_name = '' BEGIN
    INSERT INTO usage
        VALUES (new.job, new.status <> 'succeeded' AND (new.status <> 'skipped' OR new.reason <> 'nothing-to-do'), 1, new.size)
        ON CONFLICT DO UPDATE SET items = items + 1, bytes = bytes + excluded.bytes;
    INSERT INTO final_outputs
        SELECT new.job, 2 + (new.status <> 'succeeded' AND (new.status <> 'skipped' OR new.reason <> 'nothing-to-do')),
            new.finished_at, run, 100 + length(data), ''
        FROM outputs WHERE run = new.id;
END;

CREATE TRIGGER run_deleted BEFORE DELETE ON runs WHEN old.stage = 2 AND old.partition_name = '' BEGIN
    UPDATE usage SET items = items - 1, bytes = bytes - old.size
        WHERE job = old.job AND kind = (old.status <> 'succeeded' AND (old.status <> 'skipped' OR old.reason <> 'nothing-to-do'));
    DELETE FROM final_outputs WHERE job = old.job AND finished_at = old.finished_at AND run = old.id
        AND kind = 2 + (old.status <> 'succeeded' AND (old.status <> 'skipped' OR old.reason <> 'nothing-to-do'));
END;

-- An output is never updated. It is deleted, and then inserted again.
CREATE TRIGGER output_inserted AFTER INSERT ON outputs BEGIN
    INSERT INTO final_outputs
        SELECT iif(partition_name = '', job, job || '::'), 2 + (status <> 'succeeded' AND (status <> 'skipped' OR reason <> 'nothing-to-do')),
            finished_at, id, 100 + length(new.data), partition_name
        FROM runs WHERE id = new.run AND stage = 2;
END;

CREATE TRIGGER output_deleted AFTER DELETE ON outputs BEGIN
    DELETE FROM final_outputs WHERE (job, kind, finished_at, run) = (
        SELECT iif(partition_name = '', job, job || '::'), 2 + (status <> 'succeeded' AND (status <> 'skipped' OR reason <> 'nothing-to-do')),
            finished_at, id
        FROM runs WHERE id = old.run AND stage = 2);
END;

UPDATE runs SET status = 'skipped' WHERE status = 'succeeded' AND reason = 'nothing-to-do';
