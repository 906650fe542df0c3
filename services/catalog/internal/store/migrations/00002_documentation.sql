-- +goose Up
-- A DocumentationKind. Zero for a repository that is no documentation source.
ALTER TABLE repositories ADD COLUMN docs_kind BIGINT NOT NULL DEFAULT 0;
ALTER TABLE repositories ADD COLUMN url_base TEXT NOT NULL DEFAULT '';
ALTER TABLE repositories ADD COLUMN shared BOOLEAN NOT NULL DEFAULT FALSE;
-- When a lease was last released.
ALTER TABLE repositories ADD COLUMN refresh_time BIGINT NOT NULL DEFAULT 0;
CREATE INDEX repositories_by_sharing ON repositories (shared);

CREATE TABLE attachments (
  repo_id TEXT NOT NULL REFERENCES repositories (id) ON DELETE CASCADE,
  docs_id TEXT NOT NULL REFERENCES repositories (id) ON DELETE CASCADE,
  PRIMARY KEY (repo_id, docs_id)
);
CREATE INDEX attachments_by_docs ON attachments (docs_id);
