-- +goose Up
-- Who drives a run, and until when (Unix milliseconds). On one machine a file lock says so instead.
ALTER TABLE runs ADD COLUMN claim_token TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN claim_expires BIGINT NOT NULL DEFAULT 0;
