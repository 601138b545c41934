-- A kind is 0 for a success, 1 for any other final record, and 2 and 3 for their output.
-- The sizes are those of the package pruning.
ALTER TABLE runs ADD COLUMN size INTEGER AS (300 + octet_length(job) + octet_length(trigger_name) + octet_length(key)
    + octet_length(error) + coalesce(octet_length(rtrim(detail, char(10))), 0)) VIRTUAL;

-- final_by_end gives the order of pruning. It also finds by scheduled time the records
-- that ended within 10 seconds of that time. The other two indexes find the rest.
CREATE INDEX final_by_end ON runs (job, CAST(status <> 'succeeded' AS integer), finished_at) WHERE stage = 2;
CREATE INDEX final_late ON runs (job, scheduled_at, finished_at)
    WHERE stage = 2 AND last_at = scheduled_at AND NOT (finished_at - scheduled_at BETWEEN 0 AND 10000);
CREATE INDEX final_ranges ON runs (job, last_at, scheduled_at) WHERE stage = 2 AND last_at <> scheduled_at;

-- final_outputs lists the outputs of final records in the order of pruning.
CREATE TABLE final_outputs (
    job         TEXT NOT NULL,
    kind        INTEGER NOT NULL,
    finished_at INTEGER NOT NULL,
    run         INTEGER NOT NULL,
    size        INTEGER NOT NULL,
    PRIMARY KEY (job, kind, finished_at, run)
) STRICT, WITHOUT ROWID;
INSERT INTO final_outputs SELECT job, 2 + (status <> 'succeeded'), finished_at, id, 100 + length(data)
    FROM outputs JOIN runs ON id = run WHERE stage = 2;

-- usage is how much of each kind a job has. The triggers below maintain it.
CREATE TABLE usage (
    job   TEXT NOT NULL,
    kind  INTEGER NOT NULL,
    items INTEGER NOT NULL,
    bytes INTEGER NOT NULL,
    PRIMARY KEY (job, kind)
) STRICT, WITHOUT ROWID;
INSERT INTO usage SELECT job, CAST(status <> 'succeeded' AS integer), count(*), sum(size) FROM runs WHERE stage = 2 GROUP BY 1, 2;
INSERT INTO usage SELECT job, kind, count(*), sum(size) FROM final_outputs GROUP BY 1, 2;

-- pruned has the scheduled times of the records that pruning has deleted. Its kind is
-- 0 for all records, 1 for the successes of scheduled runs, and 2 for those of backfills.
CREATE TABLE pruned (
    job      TEXT NOT NULL,
    kind     INTEGER NOT NULL,
    first_at INTEGER NOT NULL,
    last_at  INTEGER NOT NULL,
    PRIMARY KEY (job, kind)
) STRICT, WITHOUT ROWID;

-- Schema 1 did not note what it pruned, so any time before a job's oldest record may have been.
INSERT INTO pruned SELECT job, kinds.column1, 0, oldest - 1 FROM (VALUES (0), (1)) kinds, (
    SELECT job, coalesce(min(scheduled_at) FILTER (WHERE trigger_id <> 0), min(finished_at)) AS oldest
    FROM runs WHERE stage = 2 AND job IN (SELECT key FROM jobs) GROUP BY job);

CREATE TRIGGER run_inserted AFTER INSERT ON runs WHEN new.stage = 2 BEGIN
    INSERT INTO usage VALUES (new.job, new.status <> 'succeeded', 1, new.size)
        ON CONFLICT DO UPDATE SET items = items + 1, bytes = bytes + excluded.bytes;
END;

CREATE TRIGGER final_run_replaced BEFORE UPDATE ON runs WHEN old.stage = 2 BEGIN
    UPDATE usage SET items = items - 1, bytes = bytes - old.size WHERE job = old.job AND kind = (old.status <> 'succeeded');
    DELETE FROM final_outputs
        WHERE job = old.job AND kind = 2 + (old.status <> 'succeeded') AND finished_at = old.finished_at AND run = old.id;
END;

CREATE TRIGGER run_ended AFTER UPDATE ON runs WHEN new.stage = 2 BEGIN
    INSERT INTO usage VALUES (new.job, new.status <> 'succeeded', 1, new.size)
        ON CONFLICT DO UPDATE SET items = items + 1, bytes = bytes + excluded.bytes;
    INSERT INTO final_outputs SELECT new.job, 2 + (new.status <> 'succeeded'), new.finished_at, run, 100 + length(data)
        FROM outputs WHERE run = new.id;
END;

CREATE TRIGGER run_deleted BEFORE DELETE ON runs WHEN old.stage = 2 BEGIN
    UPDATE usage SET items = items - 1, bytes = bytes - old.size WHERE job = old.job AND kind = (old.status <> 'succeeded');
    DELETE FROM final_outputs
        WHERE job = old.job AND kind = 2 + (old.status <> 'succeeded') AND finished_at = old.finished_at AND run = old.id;
END;

-- An output is never updated. It is deleted, and then inserted again.
CREATE TRIGGER output_inserted AFTER INSERT ON outputs BEGIN
    INSERT INTO final_outputs SELECT job, 2 + (status <> 'succeeded'), finished_at, id, 100 + length(new.data)
        FROM runs WHERE id = new.run AND stage = 2;
END;

CREATE TRIGGER output_deleted AFTER DELETE ON outputs BEGIN
    DELETE FROM final_outputs WHERE (job, kind, finished_at, run) =
        (SELECT job, 2 + (status <> 'succeeded'), finished_at, id FROM runs WHERE id = old.run AND stage = 2);
END;

CREATE TRIGGER final_output_inserted AFTER INSERT ON final_outputs BEGIN
    INSERT INTO usage VALUES (new.job, new.kind, 1, new.size)
        ON CONFLICT DO UPDATE SET items = items + 1, bytes = bytes + excluded.bytes;
END;

CREATE TRIGGER final_output_deleted AFTER DELETE ON final_outputs BEGIN
    UPDATE usage SET items = items - 1, bytes = bytes - old.size WHERE job = old.job AND kind = old.kind;
END;

CREATE TRIGGER usage_emptied AFTER UPDATE ON usage WHEN new.items = 0 BEGIN
    DELETE FROM usage WHERE job = new.job AND kind = new.kind;
END;
