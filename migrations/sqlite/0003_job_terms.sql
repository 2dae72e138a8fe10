-- What a job can be found by: its labels, and the names of its inputs and outputs.
CREATE TABLE job_terms (
    job_id    TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    kind      TEXT NOT NULL,
    term      TEXT NOT NULL,
    -- SQLite can lower the case of ASCII letters only.
    lowercase TEXT NOT NULL,
    PRIMARY KEY (job_id, kind, term)
);

CREATE INDEX job_terms_by_term ON job_terms (kind, term, job_id);
