-- +goose Up
-- Times are Unix milliseconds. Types and statements keep to what SQLite and PostgreSQL share.
CREATE TABLE repositories (
  id            TEXT PRIMARY KEY,
  name          TEXT NOT NULL UNIQUE,
  source        TEXT NOT NULL,
  checkout      TEXT NOT NULL,
  requested_ref TEXT NOT NULL DEFAULT '',
  default_ref   TEXT NOT NULL DEFAULT '',
  last_error    TEXT NOT NULL DEFAULT '',
  -- A serialized Repository that holds only its notices.
  notices       BYTEA,
  lease_token   TEXT NOT NULL DEFAULT '',
  -- The catalog process that granted the lease.
  lease_grantor TEXT NOT NULL DEFAULT '',
  lease_expires BIGINT NOT NULL DEFAULT 0,
  -- Leases granted since one ended tidily.
  untidy_leases BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX repositories_by_source ON repositories (source);

-- A snapshot's labels are those it was last published with. Its ref is empty until then.
CREATE TABLE snapshots (
  repo_id       TEXT NOT NULL REFERENCES repositories (id),
  id            TEXT NOT NULL,
  file_count    BIGINT NOT NULL,
  skipped_count BIGINT NOT NULL,
  ref           TEXT NOT NULL DEFAULT '',
  commit_id     TEXT NOT NULL DEFAULT '',
  dirty         BOOLEAN NOT NULL DEFAULT FALSE,
  subdir        TEXT NOT NULL DEFAULT '',
  index_time    BIGINT NOT NULL DEFAULT 0,
  -- When a ref or a pin last left it. The grace period counts from here.
  released      BIGINT NOT NULL DEFAULT 0,
  PRIMARY KEY (repo_id, id)
);

-- Two refs may share a tree and differ in their labels.
CREATE TABLE refs (
  repo_id     TEXT NOT NULL,
  ref         TEXT NOT NULL,
  snapshot_id TEXT NOT NULL,
  commit_id   TEXT NOT NULL,
  dirty       BOOLEAN NOT NULL,
  subdir      TEXT NOT NULL,
  index_time  BIGINT NOT NULL,
  PRIMARY KEY (repo_id, ref),
  FOREIGN KEY (repo_id, snapshot_id) REFERENCES snapshots (repo_id, id)
);

CREATE TABLE pins (
  repo_id     TEXT NOT NULL,
  holder      TEXT NOT NULL,
  snapshot_id TEXT NOT NULL,
  -- The snapshot's commit when it was pinned, whose history the holder may still read.
  commit_id   TEXT NOT NULL,
  PRIMARY KEY (repo_id, holder, snapshot_id),
  FOREIGN KEY (repo_id, snapshot_id) REFERENCES snapshots (repo_id, id)
);

CREATE TABLE objects (
  repo_id TEXT NOT NULL REFERENCES repositories (id),
  key     BYTEA NOT NULL,
  pack    TEXT NOT NULL,
  -- The whole pack's bytes, which say how much of it is still in use.
  pack_size BIGINT NOT NULL,
  -- The object's zstd frames within the pack.
  start   BIGINT NOT NULL,
  length  BIGINT NOT NULL,
  -- Its bytes when decompressed.
  size    BIGINT NOT NULL,
  PRIMARY KEY (repo_id, key)
);

CREATE TABLE commits (
  repo_id     TEXT NOT NULL REFERENCES repositories (id),
  id          TEXT NOT NULL,
  has_parents BOOLEAN NOT NULL,
  -- A serialized Commit.
  data        BYTEA NOT NULL,
  PRIMARY KEY (repo_id, id)
);
