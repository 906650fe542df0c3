-- +goose Up
-- When the ref was last indexed without having moved, or was last the default.
ALTER TABLE refs ADD COLUMN wanted BIGINT NOT NULL DEFAULT 0;

-- No pack is deleted while a hold lasts, so that a backup finds every pack that its copy of the rows names.
CREATE TABLE pack_holds (
  holder  TEXT PRIMARY KEY,
  expires BIGINT NOT NULL
);
