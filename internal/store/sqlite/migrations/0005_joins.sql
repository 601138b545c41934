-- The rows of joins. A document is the JSON of a model.JoinRow. The table has row ids, because a document can be large.
CREATE TABLE joins (
    series   TEXT NOT NULL,
    at       INTEGER NOT NULL,
    wake_at  INTEGER NOT NULL,
    document TEXT NOT NULL,
    PRIMARY KEY (series, at)
) STRICT;
CREATE INDEX joins_by_wake_time ON joins (wake_at, series, at);
