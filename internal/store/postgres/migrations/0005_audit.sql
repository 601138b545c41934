-- The audit log. A document is the JSON of a model.AuditEntry, and job is '*' if the entry has a glob.
-- total is the sum of the sizes of a kind's entries, up to and including this one. Only the
-- oldest entries are ever deleted, so the first and last rows give the size of a kind.
CREATE TABLE sidereal.audit (
    scheduler text COLLATE "C",
    kind      integer,
    id        bigint,
    at        bigint NOT NULL,
    job       text COLLATE "C" NOT NULL,
    size      bigint NOT NULL,
    document  text NOT NULL,
    total     bigint NOT NULL,
    PRIMARY KEY (scheduler, kind, id)
) WITH (vacuum_truncate = false);
CREATE INDEX audit_by_job ON sidereal.audit (scheduler, job, id, at);

-- schedule and unschedule now name the caller's role, for the audit log. They are otherwise unchanged.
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
        'at', to_char(due, 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'), 'inputs', given, 'key', key,
        'actor', 'database role ' || session_user));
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
    VALUES (scheduler, 'application', json_build_object('verb', 'cancel', 'job', job_key, 'key', key,
        'actor', 'database role ' || session_user));
END $$;

-- Each role gets the rights on the new table that it has on sidereal.runs.
DECLARE
    granted record;
BEGIN
    FOR granted IN SELECT grantee::regrole::text AS role, privilege_type AS privilege
        FROM pg_catalog.pg_class, aclexplode(relacl) WHERE oid = 'sidereal.runs'::regclass AND grantee <> 0
    LOOP
        EXECUTE format('GRANT %s ON sidereal.audit TO %s', granted.privilege, granted.role);
    END LOOP;
END;
