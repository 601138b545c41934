-- The rows of joins. A document is the JSON of a model.JoinRow.
CREATE TABLE sidereal.joins (
    scheduler text COLLATE "C",
    series    text COLLATE "C",
    at        bigint,
    wake_at   bigint NOT NULL,
    document  text NOT NULL,
    PRIMARY KEY (scheduler, series, at)
) WITH (vacuum_truncate = false);
CREATE INDEX joins_by_wake_time ON sidereal.joins (scheduler, wake_at, series, at);

-- Each role gets the rights on the new table that it has on sidereal.runs.
DECLARE
    granted record;
BEGIN
    FOR granted IN SELECT grantee::regrole::text AS role, privilege_type AS privilege
        FROM pg_catalog.pg_class, aclexplode(relacl) WHERE oid = 'sidereal.runs'::regclass AND grantee <> 0
    LOOP
        EXECUTE format('GRANT %s ON sidereal.joins TO %s', granted.privilege, granted.role);
    END LOOP;
END;
