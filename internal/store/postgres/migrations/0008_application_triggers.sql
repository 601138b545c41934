-- refused_triggers has the latest put_trigger or drop_trigger of each name, if the leader refused it.
CREATE TABLE sidereal.refused_triggers (
    scheduler text COLLATE "C",
    job       text COLLATE "C",
    name      text COLLATE "C",
    spec      text NOT NULL,
    error     text NOT NULL,
    PRIMARY KEY (scheduler, job, name)
);

-- parse_document converts a stored document. jsonb refuses an escaped NUL, and in a SQL_ASCII database any escape
-- beyond ASCII. Those become spaces.
CREATE FUNCTION sidereal.parse_document(document text) RETURNS jsonb LANGUAGE plpgsql IMMUTABLE STRICT AS $$
BEGIN
    RETURN document::jsonb;
EXCEPTION WHEN untranslatable_character OR feature_not_supported THEN
    RETURN regexp_replace(document, E'\\\\u(0000|(?!00[0-7])[0-9a-fA-F]{4})', E'\\\\u0020', 'g')::jsonb;
END $$;

-- check_inputs checks the names, the JSON types and the size of a call's inputs. The leader checks the rest of their schemas.
CREATE FUNCTION sidereal.check_inputs(job_key text, state jsonb, given jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    entry record;
BEGIN
    IF jsonb_typeof(given) <> 'object' THEN
        RAISE 'the inputs must be a JSON object' USING ERRCODE = 'invalid_parameter_value', HINT = 'Write them as {"name": "value"}.';
    ELSIF octet_length(given::text) > 1048576 THEN
        RAISE 'the inputs are past the limit of 1 MiB' USING ERRCODE = 'program_limit_exceeded', HINT = 'Give the job the id of a row to read.';
    END IF;
    PERFORM convert_to(given::text, 'UTF8');
    FOR entry IN SELECT * FROM jsonb_each(given) AS e (name, value) LOOP
        IF NOT coalesce(state -> 'accepts', '[]') ? entry.name THEN
            RAISE 'the job % has no input %', quote_literal(job_key), quote_literal(entry.name)
            USING ERRCODE = 'invalid_parameter_value', HINT = format('It declares %s.', coalesce(state ->> 'accepts', 'none'));
        ELSIF NOT coalesce(state -> 'input_types', '{}') ? entry.name AND jsonb_typeof(entry.value) <> 'string' THEN
            RAISE 'the input % is not text', quote_literal(entry.name) USING ERRCODE = 'invalid_parameter_value', HINT = 'Cast it with ::text.';
        ELSIF NOT (state -> 'input_types' -> entry.name) ? jsonb_typeof(entry.value) THEN
            RAISE 'the input % cannot be a JSON %', quote_literal(entry.name), jsonb_typeof(entry.value)
            USING ERRCODE = 'invalid_parameter_value', HINT = format('Its schema allows %s.', state -> 'input_types' ->> entry.name);
        END IF;
    END LOOP;
END $$;

-- schedule now accepts typed inputs.
CREATE OR REPLACE FUNCTION sidereal.schedule(scheduler text, job text, at timestamptz DEFAULT NULL, inputs jsonb DEFAULT NULL, key text DEFAULT NULL)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    job_key text := split_part(job, ':', 1);
    label   text := substring(job FROM ':(.*)');
    state   jsonb := sidereal.requested(scheduler, job_key, key);
    labels  text[] := ARRAY(SELECT jsonb_array_elements_text(nullif(state -> 'needs_trigger', 'null')));
    due     timestamp := coalesce(at, clock_timestamp()) AT TIME ZONE 'UTC';
    given   jsonb := coalesce(nullif(inputs, 'null'), '{}');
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
    END IF;
    PERFORM sidereal.check_inputs(job_key, state, given), convert_to(label, 'UTF8');
    INSERT INTO sidereal.inbox (scheduler, kind, body) VALUES (scheduler, 'application', json_build_object(
        'verb', 'trigger', 'job', job_key, 'trigger', label,
        'at', to_char(due, 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'), 'inputs', given, 'key', key,
        'actor', 'database role ' || session_user));
END $$;

-- trigger_job is like requested, for a call that names a trigger.
CREATE FUNCTION sidereal.trigger_job(scheduler_name text, job_key text, trigger_name text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    state jsonb := sidereal.requested(scheduler_name, job_key, NULL);
BEGIN
    IF coalesce(trigger_name, '') = '' THEN
        RAISE 'the trigger''s name is empty' USING ERRCODE = 'invalid_parameter_value', HINT = 'Give it a name, such as customer-42.';
    ELSIF octet_length(trigger_name) > 1024 THEN
        RAISE 'the trigger''s name is too long' USING ERRCODE = 'program_limit_exceeded', HINT = 'Use an id in the name.';
    END IF;
    PERFORM convert_to(trigger_name, 'UTF8');
    RETURN state;
END $$;

-- check_trigger_keys checks the keys of a trigger and their JSON types, so that the leader can decode them.
CREATE FUNCTION sidereal.check_trigger_keys(spec jsonb) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    types CONSTANT jsonb := '{"job": "text", "name": "text", "cron": "text", "every": "text", "from": "text", "at": "text",
        "start": "text", "end": "text", "times": "a whole number", "between": "text", "days": "a list of texts", "timezone": "text",
        "exclude": "text", "on_excluded": "text", "misfire": "text", "priority": "a whole number", "jitter": "text",
        "inputs": "an object", "paused": "true or false"}';
    entry record;
    given text;
BEGIN
    FOR entry IN SELECT * FROM jsonb_each(spec) AS e (name, value) LOOP
        given := CASE jsonb_typeof(entry.value)
            WHEN 'string' THEN 'text'
            WHEN 'object' THEN 'an object'
            WHEN 'boolean' THEN 'true or false'
            WHEN 'number' THEN CASE WHEN entry.value::text ~ '^-?[0-9]{1,18}$' THEN 'a whole number' END
            WHEN 'array' THEN CASE WHEN NOT EXISTS (SELECT FROM jsonb_array_elements(entry.value) item WHERE jsonb_typeof(item) <> 'string')
                THEN 'a list of texts' END
        END;
        IF NOT types ? entry.name THEN
            RAISE 'a trigger has no key %', quote_literal(entry.name) USING ERRCODE = 'invalid_parameter_value',
                HINT = format('Its keys are %s.', (SELECT string_agg(k, ', ' ORDER BY k) FROM jsonb_object_keys(types - 'job' - 'name') k));
        ELSIF entry.value <> 'null' AND given IS DISTINCT FROM types ->> entry.name AND (entry.name, given) IS DISTINCT FROM ('exclude', 'a list of texts') THEN
            RAISE 'the trigger''s % must be %', quote_literal(entry.name), types ->> entry.name USING ERRCODE = 'invalid_parameter_value';
        END IF;
    END LOOP;
END $$;

CREATE FUNCTION sidereal.put_trigger(scheduler text, job text, name text, spec jsonb)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    state jsonb := sidereal.trigger_job(scheduler, job, name);
BEGIN
    IF state ? 'removed_at' THEN
        RAISE 'the job % has been removed', quote_literal(job) USING ERRCODE = 'undefined_object', HINT = '"sidereal jobs" lists those there are.';
    ELSIF state ? 'listens' THEN
        RAISE '% is a listener, which cannot have triggers', quote_literal(job) USING ERRCODE = 'invalid_parameter_value';
    ELSIF jsonb_typeof(spec) IS DISTINCT FROM 'object' THEN
        RAISE 'the spec must be a JSON object' USING ERRCODE = 'invalid_parameter_value', HINT = 'Write it as {"cron": "0 9 * * *"}.';
    ELSIF spec ->> 'job' <> job OR spec ->> 'name' <> name THEN
        RAISE 'the spec names another job or trigger than the call' USING ERRCODE = 'invalid_parameter_value', HINT = 'Leave job and name out of the spec.';
    ELSIF octet_length((spec - 'inputs')::text) > 65536 THEN
        RAISE 'the spec is past the limit of 64 KiB, without its inputs' USING ERRCODE = 'program_limit_exceeded';
    END IF;
    PERFORM convert_to(spec::text, 'UTF8'), sidereal.check_trigger_keys(spec);
    PERFORM sidereal.check_inputs(job, state, coalesce(nullif(spec -> 'inputs', 'null'), '{}'));
    IF jsonb_typeof(spec -> 'exclude') = 'array' THEN
        spec := spec || jsonb_build_object('exclude',
            (SELECT string_agg(DISTINCT calendar COLLATE "C", ', ' ORDER BY calendar COLLATE "C") FROM jsonb_array_elements_text(spec -> 'exclude') calendar));
    END IF;
    INSERT INTO sidereal.inbox (scheduler, kind, body) VALUES (scheduler, 'application', json_build_object(
        'verb', 'add-trigger', 'job', job, 'trigger', name, 'new_trigger', spec - 'job' || jsonb_build_object('name', name),
        'actor', 'database role ' || session_user));
END $$;

CREATE FUNCTION sidereal.drop_trigger(scheduler text, job text, name text)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    PERFORM sidereal.trigger_job(scheduler, job, name);
    INSERT INTO sidereal.inbox (scheduler, kind, body) VALUES (scheduler, 'application', json_build_object(
        'verb', 'remove-trigger', 'job', job, 'trigger', name, 'actor', 'database role ' || session_user));
END $$;

REVOKE ALL ON FUNCTION sidereal.put_trigger, sidereal.drop_trigger FROM PUBLIC;

-- A view with UNION cannot be written to. OFFSET 0 makes each document be parsed once.
-- The last three conditions leave out the triggers that are deleted and still stored, as GET /triggers does.
CREATE VIEW sidereal.triggers AS
SELECT p.scheduler, p.job, p.name, p.partition_name AS partition, (t -> 'added') - 'name' AS spec,
    CASE
        WHEN NOT t ?| ARRAY['next', 'awaited_run'] THEN 'finished'
        WHEN t ? 'removed_at' OR state ? 'removed_at' AND NOT state ? 'renamed_to' THEN 'orphaned'
        WHEN state ? 'paused' OR state -> 'paused_triggers' ? p.name OR EXISTS (
            SELECT FROM jsonb_array_elements(t -> 'pauses') pause
            WHERE NOT pause ? 'ended' AND coalesce((pause ->> 'until')::timestamptz, 'infinity') > statement_timestamp()) THEN 'paused'
        ELSE 'scheduled'
    END AS status,
    CASE WHEN NOT t ? 'removed_at' THEN (t ->> 'next')::timestamptz END AS next_at,
    t ->> 'orphan_cause' AS error
FROM sidereal.positions p JOIN sidereal.jobs j USING (scheduler, job),
    LATERAL (SELECT sidereal.parse_document(j.document) AS state OFFSET 0) parsed_job,
    LATERAL (SELECT sidereal.parse_document(p.document) AS t OFFSET 0) parsed_trigger
WHERE p.name <> ''
    AND (NOT t ? 'removed_at' OR t ?| ARRAY['next', 'awaited_run'])
    AND (t ? 'paging' AND p.id <= (state #>> '{rows,deleted_through}')::bigint) IS NOT TRUE
    AND (t ? 'paging' AND (t ->> 'removed_at')::timestamptz < (state #>> '{rows,orphans_deleted_at}')::timestamptz) IS NOT TRUE
UNION ALL
SELECT scheduler, job, name, NULL::text COLLATE "C", nullif(sidereal.parse_document(spec), 'null') - 'name', 'refused', NULL, error
FROM sidereal.refused_triggers;

-- The timers that have a key are found through sidereal.keys, so that a query for one key uses its index.
CREATE VIEW sidereal.timers AS
SELECT scheduler, job, key, nullif(partition_name, '') AS partition, nullif(trigger_name::text, 'timer') AS trigger,
    timestamptz 'epoch' + scheduled_at * interval '1 millisecond' AS at, coalesce(parsed -> 'inputs', '{}') AS inputs
FROM (
    SELECT k.scheduler, k.job, k.key, partition_name, trigger_name, scheduled_at, detail
    FROM sidereal.keys k JOIN sidereal.runs r ON r.scheduler = k.scheduler AND r.id = k.run AND r.job = k.job WHERE stage = 0
    UNION ALL
    SELECT scheduler, job, NULL::text COLLATE "C", partition_name, trigger_name, scheduled_at, detail
    FROM sidereal.runs WHERE stage = 0 AND key = ''
) queued, LATERAL (SELECT coalesce(sidereal.parse_document(detail), '{}') AS parsed OFFSET 0) request
WHERE NOT parsed ? 'asked';

-- Each role gets the rights on the new table that it has on sidereal.runs.
DECLARE
    granted record;
BEGIN
    FOR granted IN SELECT grantee::regrole::text AS role, privilege_type AS privilege
        FROM pg_catalog.pg_class, aclexplode(relacl) WHERE oid = 'sidereal.runs'::regclass AND grantee <> 0
    LOOP
        EXECUTE format('GRANT %s ON sidereal.refused_triggers TO %s', granted.privilege, granted.role);
    END LOOP;
END;
