-- Running nodes lock these tables in different orders when they commit and when they prune.
-- So this releases its locks and tries again, before a wait could end one of their transactions as a deadlock.
FOR attempt IN 1..30 LOOP
    BEGIN
        SET LOCAL lock_timeout = '100ms';
        LOCK TABLE sidereal.runs, sidereal.outputs, sidereal.tallies, sidereal.tally_changes;
        SET LOCAL lock_timeout TO DEFAULT;
        EXIT;
    EXCEPTION WHEN lock_not_available THEN
        PERFORM pg_sleep(0.2);
    END;
END LOOP;

-- PostgreSQL refuses to delete from a published table that has no replica identity,
-- and this is the only table without a primary key. Adding a key column would
-- rewrite the table, and would stop subscribers that lack the column.
ALTER TABLE sidereal.tally_changes REPLICA IDENTITY FULL;

-- CREATE OR REPLACE keeps a function's owner and grants.

-- requested returns the state of the job that a request is for.
CREATE OR REPLACE FUNCTION sidereal.requested(name text, job_key text, request_key text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    state text := (SELECT document FROM sidereal.jobs WHERE scheduler = name AND job = job_key);
    parsed jsonb;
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
    -- jsonb refuses an escaped NUL, and in a SQL_ASCII database any escape beyond ASCII. Those become spaces.
    parsed := regexp_replace(state, E'\\\\u(0000|(?!00[0-7])[0-9a-fA-F]{4})', E'\\\\u0020', 'g');
    IF parsed ? 'renamed_to' THEN
        RAISE 'the job % was renamed to %', quote_literal(job_key), quote_literal(parsed ->> 'renamed_to')
        USING ERRCODE = 'undefined_object', HINT = 'Use the new name.';
    END IF;
    RETURN parsed;
END $$;

-- schedule takes JOB or JOB:TRIGGER. A label may contain colons, and a job's key has none.
-- The leader checks that the job has the trigger.
CREATE OR REPLACE FUNCTION sidereal.schedule(scheduler text, job text, at timestamptz DEFAULT NULL, inputs jsonb DEFAULT NULL, key text DEFAULT NULL)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    job_key text := split_part(job, ':', 1);
    label   text := substring(job FROM ':(.*)');
    state   jsonb := sidereal.requested(scheduler, job_key, key);
    labels  text[] := ARRAY(SELECT jsonb_array_elements_text(nullif(state -> 'needs_trigger', 'null')));
    due     timestamp := coalesce(at, clock_timestamp()) AT TIME ZONE 'UTC';
    given   jsonb := coalesce(nullif(inputs, 'null'), '{}');
    entry   record;
    max_listed CONSTANT integer := 20;
BEGIN
    IF state ? 'removed_at' THEN
        RAISE 'the job % has been removed', quote_literal(job_key) USING ERRCODE = 'undefined_object', HINT = '"sidereal jobs" lists those there are.';
    ELSIF state ? 'listens' THEN
        RAISE '% is a listener, which only events run', quote_literal(job_key) USING ERRCODE = 'invalid_parameter_value';
    ELSIF state ? 'only_watches' THEN
        RAISE '% runs only for a watched file', quote_literal(job_key) USING ERRCODE = 'invalid_parameter_value';
    ELSIF label = '' THEN
        RAISE 'the trigger in % is empty', quote_literal(job) USING ERRCODE = 'invalid_parameter_value', HINT = 'Write JOB or JOB:TRIGGER.';
    ELSIF octet_length(label) > 65536 THEN
        RAISE 'the trigger is past the limit of 64 KiB' USING ERRCODE = 'program_limit_exceeded', HINT = 'Give the trigger a name, and use that.';
    ELSIF label IS NULL AND cardinality(labels) > 0 THEN
        RAISE 'the job % needs a trigger, because each has its own data: %', quote_literal(job_key),
            array_to_string(labels[:max_listed], ', ') ||
            CASE WHEN cardinality(labels) > max_listed THEN format(' and %s more', cardinality(labels) - max_listed) ELSE '' END
        USING ERRCODE = 'invalid_parameter_value', HINT = format('Give the job as JOB:TRIGGER, such as %L.', job_key || ':' || labels[1]);
    ELSIF due < '1971-01-01' OR due >= '9999-01-01' THEN
        RAISE 'the year must be from 1971 to 9998' USING ERRCODE = 'invalid_parameter_value';
    ELSIF jsonb_typeof(given) <> 'object' THEN
        RAISE 'the inputs must be a JSON object' USING ERRCODE = 'invalid_parameter_value', HINT = 'Write them as {"name": "value"}.';
    ELSIF octet_length(given::text) > 1048576 THEN
        RAISE 'the inputs are past the limit of 1 MiB' USING ERRCODE = 'program_limit_exceeded', HINT = 'Give the job the id of a row to read.';
    END IF;
    PERFORM convert_to(given::text, 'UTF8'), convert_to(label, 'UTF8');
    FOR entry IN SELECT * FROM jsonb_each(given) AS e (name, value) LOOP
        IF NOT coalesce(state -> 'accepts', '[]') ? entry.name THEN
            RAISE 'the job % has no input %', quote_literal(job_key), quote_literal(entry.name)
            USING ERRCODE = 'invalid_parameter_value', HINT = format('It declares %s.', coalesce(state ->> 'accepts', 'none'));
        ELSIF jsonb_typeof(entry.value) <> 'string' THEN
            RAISE 'the input % is not text', quote_literal(entry.name) USING ERRCODE = 'invalid_parameter_value', HINT = 'Cast it with ::text.';
        END IF;
    END LOOP;
    INSERT INTO sidereal.inbox (scheduler, kind, body) VALUES (scheduler, 'application', json_build_object(
        'verb', 'trigger', 'job', job_key, 'trigger', label,
        'at', to_char(due, 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'), 'inputs', given, 'key', key));
END $$;

-- unschedule ignores a trigger in its job, because a key is unique within the job.
CREATE OR REPLACE FUNCTION sidereal.unschedule(scheduler text, job text, key text)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    job_key text := split_part(job, ':', 1);
BEGIN
    PERFORM sidereal.requested(scheduler, job_key, key);
    IF coalesce(key, '') = '' THEN
        RAISE 'the key is empty' USING ERRCODE = 'invalid_parameter_value', HINT = 'Give the key that the run was scheduled with.';
    END IF;
    INSERT INTO sidereal.inbox (scheduler, kind, body)
    VALUES (scheduler, 'application', json_build_object('verb', 'cancel', 'job', job_key, 'key', key));
END $$;
