-- The audit log. A document is the JSON of a model.AuditEntry, and job is '*' if the entry has a glob.
-- total is the sum of the sizes of a kind's entries, up to and including this one. Only the
-- oldest entries are ever deleted, so the first and last rows give the size of a kind.
CREATE TABLE audit (
    kind     INTEGER NOT NULL,
    id       INTEGER NOT NULL,
    at       INTEGER NOT NULL,
    job      TEXT NOT NULL,
    size     INTEGER NOT NULL,
    document TEXT NOT NULL,
    total    INTEGER NOT NULL,
    PRIMARY KEY (kind, id)
) STRICT, WITHOUT ROWID;
CREATE INDEX audit_by_job ON audit (job, id, at);
