-- late_by_time is like final_late, for a search of all jobs. A run that ends on time has no entry.
CREATE INDEX late_by_time ON sidereal.runs (scheduler, (scheduled_at + 0))
    WHERE stage = 2 AND last_at = scheduled_at AND NOT (finished_at - scheduled_at BETWEEN 0 AND 10000);
