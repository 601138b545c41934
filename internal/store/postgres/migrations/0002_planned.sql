-- The statements that every run needs are in functions, because the server caches their plans even behind
-- a pooler. Parsing and planning them took a third of the server's time. Where a generic plan is forced,
-- it suits any values and statistics.

CREATE FUNCTION sidereal.put_jobs(name text, job_keys text[], documents text[])
RETURNS void LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    INSERT INTO sidereal.jobs SELECT name, unnest(job_keys), unnest(documents)
    ON CONFLICT (scheduler, job) DO UPDATE SET document = excluded.document;
END $$;

CREATE FUNCTION sidereal.put_positions(name text, ids bigint[], documents text[])
RETURNS void LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    INSERT INTO sidereal.positions SELECT name, unnest(ids), unnest(documents)
    ON CONFLICT (scheduler, id) DO UPDATE SET document = excluded.document;
END $$;

-- put_runs takes the scheduler, and an array for each of the other columns, in their order.
CREATE FUNCTION sidereal.put_runs(
    text, bigint[], text[], text[], bigint[], bigint[], bigint[], bigint[], bigint[], text[],
    bigint[], bigint[], text[], text[], text[], bigint[], text[], bigint[], text[], smallint[]
) RETURNS void LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
BEGIN
    INSERT INTO sidereal.runs
    SELECT $1, unnest($2), unnest($3), unnest($4), unnest($5), unnest($6), unnest($7), unnest($8), unnest($9), unnest($10),
        unnest($11), unnest($12), unnest($13), unnest($14), unnest($15), unnest($16), unnest($17), unnest($18), unnest($19), unnest($20)
    ON CONFLICT (scheduler, id) DO UPDATE SET
        job = excluded.job, trigger_name = excluded.trigger_name, trigger_id = excluded.trigger_id,
        scheduled_at = excluded.scheduled_at, last_at = excluded.last_at, count = excluded.count, due_at = excluded.due_at,
        key = excluded.key, started_at = excluded.started_at, finished_at = excluded.finished_at, status = excluded.status,
        reason = excluded.reason, error = excluded.error, attempt = excluded.attempt, node = excluded.node,
        session = excluded.session, detail = excluded.detail, stage = excluded.stage, spared = false;
END $$;

-- The inbox is analysed while it is empty, and then id = ANY (ids) is planned as a scan of it.
CREATE FUNCTION sidereal.consume(name text, ids bigint[]) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    letter bigint;
BEGIN
    FOREACH letter IN ARRAY ids LOOP
        DELETE FROM sidereal.inbox WHERE scheduler = name AND id = letter;
    END LOOP;
END $$;

-- send takes an empty receipt for a message that is not an offer.
CREATE FUNCTION sidereal.send(name text, channel text, offer_for bigint, recipients bigint[], bodies text[], receipts text[])
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 1 .. cardinality(recipients) LOOP
        INSERT INTO sidereal.messages (scheduler, session, body, receipt, expires)
        VALUES (name, recipients[i], bodies[i], nullif(receipts[i], ''), sidereal.clock() + offer_for);
        PERFORM pg_notify(channel, recipients[i]::text);
    END LOOP;
END $$;

-- survey returns a node's view of the cluster. For the leader, that includes a page of the inbox. Each
-- statement sees what was committed before it, so their order matters.
--
--  part      number      kind   sender  content   since  until
--  peer      session                    presence  seen   expires
--  message   id                         body
--  letter    id          kind   sender  body
--  revision  number                     digest
--  clock     the leader                           now
CREATE FUNCTION sidereal.survey(name text, own bigint, letters bigint)
RETURNS TABLE (part text, number bigint, kind text, sender bigint, content text, since bigint, until bigint)
LANGUAGE plpgsql SET plan_cache_mode = force_generic_plan AS $$
#variable_conflict use_column
DECLARE
    zero CONSTANT bigint := 0;
BEGIN
    RETURN QUERY SELECT 'peer', session, '', zero, presence, seen, expires FROM sidereal.sessions WHERE scheduler = name;
    RETURN QUERY SELECT 'message', id, '', zero, body, zero, zero FROM sidereal.messages
        WHERE scheduler = name AND session = own AND receipt IS NULL ORDER BY id;
    IF letters > 0 THEN
        RETURN QUERY SELECT 'letter', id, kind, sender, body, zero, zero FROM (
            (SELECT * FROM sidereal.inbox WHERE scheduler = name AND kind <> 'application' ORDER BY id LIMIT letters) UNION ALL
            (SELECT * FROM sidereal.inbox WHERE scheduler = name AND kind = 'application' ORDER BY id LIMIT letters)
        ) waiting WHERE EXISTS (SELECT FROM sidereal.schedulers WHERE scheduler = name AND leader = own)
        ORDER BY kind = 'application', id LIMIT letters;
    END IF;
    RETURN QUERY SELECT 'revision', number, '', zero, digest, zero, zero FROM sidereal.revisions WHERE scheduler = name;
    RETURN QUERY SELECT 'clock', coalesce(CASE WHEN leased_to > sidereal.clock() THEN leader END, 0), '', zero, '', sidereal.clock(), zero
        FROM sidereal.schedulers WHERE scheduler = name;
END $$;
