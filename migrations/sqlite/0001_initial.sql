-- Times are milliseconds since 1970. Columns that hold JSON say so.

-- Corpora, tokenizers and datasets, and the names that unfinished jobs have reserved for theirs.
CREATE TABLE resources (
    kind        TEXT NOT NULL,
    name        TEXT NOT NULL,
    reserved_by TEXT,
    -- Null for an uploaded corpus, whose objects are those of its files.
    object      TEXT,
    pin         TEXT, -- JSON
    lineage     TEXT, -- JSON
    contents    TEXT, -- JSON
    created_at  BIGINT NOT NULL,
    PRIMARY KEY (kind, name)
);

CREATE TABLE corpus_files (
    corpus     TEXT NOT NULL,
    name       TEXT NOT NULL,
    object     TEXT NOT NULL,
    totals     TEXT NOT NULL, -- JSON
    report     TEXT NOT NULL, -- JSON
    created_at BIGINT NOT NULL,
    PRIMARY KEY (corpus, name)
);

CREATE TABLE metrics (
    tokenizer TEXT NOT NULL,
    number    BIGINT NOT NULL,
    metrics   TEXT NOT NULL, -- JSON
    PRIMARY KEY (tokenizer, number)
);

CREATE TABLE jobs (
    id               TEXT PRIMARY KEY,
    state            TEXT NOT NULL,
    spec             TEXT NOT NULL, -- JSON
    progress         TEXT,          -- JSON
    result           TEXT NOT NULL, -- JSON
    warnings         TEXT NOT NULL, -- JSON
    error            TEXT,          -- JSON
    attempt          BIGINT NOT NULL,
    -- Attempts lost in a row, which is what limits automatic retries.
    failures         BIGINT NOT NULL,
    -- While it runs: a token that only the current attempt holds.
    lease            TEXT,
    -- While it runs, when the lease ends. While it is queued, when it may be claimed.
    due_at           BIGINT NOT NULL,
    idempotency_key  TEXT UNIQUE,
    request_digest   TEXT NOT NULL,
    created_at       BIGINT NOT NULL,
    started_at       BIGINT,
    finished_at      BIGINT
);

CREATE INDEX jobs_by_state ON jobs (state, id);

-- What a job has yet to read. The pin is null while another job is still making it.
CREATE TABLE job_inputs (
    job_id     TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    kind       TEXT NOT NULL,
    name       TEXT NOT NULL,
    pin        TEXT, -- JSON
    text_bytes BIGINT NOT NULL,
    PRIMARY KEY (job_id, kind, name)
);

CREATE INDEX job_inputs_by_resource ON job_inputs (kind, name);

CREATE TABLE job_log (
    job_id     TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    number     BIGINT NOT NULL,
    message    TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (job_id, number)
);

-- The imports that have not finished. Several may add to one corpus, so they reserve no name.
CREATE TABLE imports (
    job_id TEXT PRIMARY KEY,
    corpus TEXT NOT NULL
);

CREATE TABLE import_waits (
    job_id   TEXT NOT NULL,
    importer TEXT NOT NULL,
    PRIMARY KEY (job_id, importer)
);

-- One row, which matches format.json in the data directory. Every release can read this table.
CREATE TABLE identity (
    format_version BIGINT NOT NULL,
    id             TEXT NOT NULL
);
