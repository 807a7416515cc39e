-- A memory database of schema version 1. Frozen: add a file for a new version, and never edit this one.
CREATE TABLE memory_schema (version INTEGER PRIMARY KEY);
INSERT INTO memory_schema VALUES (1);
CREATE TABLE memory_entries (
  owner   TEXT COLLATE "C" NOT NULL,
  path    TEXT COLLATE "C" NOT NULL,
  folder  BOOLEAN NOT NULL,
  size    BIGINT NOT NULL,
  used_ms BIGINT NOT NULL,
  content BYTEA,
  PRIMARY KEY (owner, path)
);
INSERT INTO memory_entries VALUES ('shared', 'note.md', FALSE, 12, 1700000000000, '\xefbbbf6f6e650d0a7400776f');
INSERT INTO memory_entries VALUES ('shared', '100%_done', TRUE, 0, 1700000000000, NULL);
INSERT INTO memory_entries VALUES ('shared', 'café', TRUE, 0, 1700000000000, NULL);
INSERT INTO memory_entries VALUES ('shared', 'café/empty', FALSE, 0, 1700000000000, '\x');
INSERT INTO memory_entries VALUES ('shared', 'café/日本.md', FALSE, 6, 1700000000000, '\xe697a5e69cac');
INSERT INTO memory_entries VALUES ('local', 'note.md', FALSE, 6, 1700000000000, '\x6c6f63616c0a');
INSERT INTO memory_entries VALUES ('feb74124c4052c244c443d9ffa0158d7be31d6ffa305df41808ac9cd6f6474e8', 'note.md', FALSE, 4, 1700000000000, '\x616e6e0a');
