-- Counts the changes to an uploaded corpus. A job's input is the files up to one such version.
ALTER TABLE resources ADD COLUMN version BIGINT NOT NULL DEFAULT 0;
-- Caches the pin of an uploaded corpus's current version.
ALTER TABLE resources ADD COLUMN current_pin TEXT; -- JSON
ALTER TABLE corpus_files ADD COLUMN version BIGINT NOT NULL DEFAULT 0;

-- The small files of an import share an object.
CREATE INDEX corpus_files_by_object ON corpus_files (object);

-- The deleted files whose bytes are still in an object that other files need.
CREATE TABLE erasures (
    object TEXT NOT NULL,
    name   TEXT NOT NULL,
    PRIMARY KEY (object, name)
);

ALTER TABLE jobs ADD COLUMN retries BIGINT NOT NULL DEFAULT 0;
-- What the job's inputs were, which outlasts its rows in job_inputs.
ALTER TABLE jobs ADD COLUMN fingerprints TEXT NOT NULL DEFAULT '[]'; -- JSON

-- A row is added and deleted again, which leaves free pages in the file for a full disk.
CREATE TABLE spare_pages (filler BLOB NOT NULL);
