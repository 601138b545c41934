-- An update that stays in its page does not update the free space map. If pages reserve space for such updates, the map
-- of many paged triggers becomes so outdated that one insert tries most of the pages. A paged trigger gains little from
-- that space, because each run changes an indexed column. Other triggers' first updates free the space that they need.
ALTER TABLE sidereal.positions RESET (fillfactor);

-- server_id is the start time of the server, so it changes after a restart or a failover. Any role can read it.
CREATE FUNCTION sidereal.server_id() RETURNS text LANGUAGE sql STABLE AS $$
    SELECT (extract(epoch FROM pg_postmaster_start_time()) * 1000000)::bigint::text
$$;

-- fence_after is like fence, but also fails unless it runs on the given server, directly after the given commit.
CREATE FUNCTION sidereal.fence_after(name text, term bigint, document text, server text, previous_commit bigint)
RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE sidereal.schedulers SET ledger = document WHERE scheduler = name AND epoch = term AND epoch > 0
        AND sidereal.server_id() = server AND coalesce(ledger::json ->> 'commit', '0')::bigint = previous_commit;
    IF NOT FOUND THEN
        RAISE 'another engine has taken over the store, or the store has lost commits' USING ERRCODE = 'SD001';
    END IF;
END $$;
