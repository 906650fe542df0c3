-- +goose Up
CREATE TABLE runs (
    id       TEXT PRIMARY KEY,
    repo     TEXT NOT NULL,
    state    INTEGER NOT NULL,
    -- Why an interrupted run stopped.
    error    TEXT NOT NULL DEFAULT '',
    -- What a running one is busy with.
    activity TEXT NOT NULL DEFAULT '',
    -- The Temporal task queue that drives it, or empty.
    queue    TEXT NOT NULL DEFAULT '',
    -- Driven by a server, which takes it up again after a restart.
    served   BOOLEAN NOT NULL DEFAULT FALSE,
    -- fathom.agent.v1.Run.
    body     BYTEA NOT NULL
);
CREATE INDEX runs_by_repo ON runs (repo, id);
CREATE INDEX runs_by_state ON runs (state);

CREATE TABLE steps (
    run_id        TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    number        INTEGER NOT NULL,
    name          TEXT NOT NULL,
    input_hash    TEXT NOT NULL,
    model_calls   INTEGER NOT NULL,
    input_tokens  BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    estimated     INTEGER NOT NULL,
    -- fathom.agent.v1.Step, in two parts: what later steps read, and the bulk that only a full transcript shows.
    body          BYTEA NOT NULL,
    bulk          BYTEA,
    PRIMARY KEY (run_id, number),
    UNIQUE (run_id, name)
);
