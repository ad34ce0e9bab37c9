/** A database's `user_version` counts the migrations applied to it. Add new ones at the end, and never edit an old one. */
export const MIGRATIONS: string[] = [
  `CREATE TABLE cache (
     owner TEXT NOT NULL,
     key TEXT NOT NULL,
     value TEXT NOT NULL,
     size INTEGER NOT NULL,
     stored_at INTEGER NOT NULL,
     expires_at INTEGER,
     PRIMARY KEY (owner, key)
   );
   CREATE INDEX cache_by_age ON cache (owner, stored_at, size);
   CREATE INDEX cache_by_expiry ON cache (expires_at) WHERE expires_at IS NOT NULL;`,

  `CREATE TABLE history (
     seq INTEGER PRIMARY KEY,
     written_at INTEGER NOT NULL,
     size_through INTEGER NOT NULL,
     kind TEXT NOT NULL,
     id TEXT NOT NULL,
     parent TEXT,
     skill TEXT NOT NULL,
     version TEXT NOT NULL,
     caller TEXT NOT NULL,
     door TEXT NOT NULL,
     status TEXT NOT NULL,
     code TEXT,
     started_at INTEGER NOT NULL,
     duration_us INTEGER NOT NULL,
     cost_micros INTEGER NOT NULL,
     context TEXT NOT NULL,
     body TEXT NOT NULL,
     hash TEXT NOT NULL
   );
   CREATE INDEX history_by_id ON history (id);
   CREATE INDEX history_by_skill ON history (substr(skill, 1, instr(skill || ':', ':') - 1));
   CREATE INDEX history_by_parent ON history (parent) WHERE parent IS NOT NULL;
   CREATE INDEX history_by_caller ON history (caller) WHERE caller != '';
   CREATE INDEX history_by_status ON history (status) WHERE status != 'ok';
   CREATE TABLE history_head (seq INTEGER NOT NULL, hash TEXT NOT NULL, written_at INTEGER NOT NULL, size_through INTEGER NOT NULL);
   INSERT INTO history_head VALUES (0, '', 0, 0);
   CREATE TABLE contexts (hash TEXT PRIMARY KEY, json TEXT NOT NULL, last_seq INTEGER NOT NULL);
   CREATE TABLE payloads (seq INTEGER PRIMARY KEY, input TEXT, output TEXT, journal TEXT, note TEXT, code TEXT);
   CREATE INDEX payloads_by_code ON payloads (code) WHERE code IS NOT NULL;
   CREATE TABLE kept_code (digest TEXT PRIMARY KEY, files TEXT NOT NULL);
   CREATE TABLE live_runs (id TEXT PRIMARY KEY, process TEXT NOT NULL, entry TEXT NOT NULL);
   CREATE TABLE live_effects (run TEXT NOT NULL, effect TEXT NOT NULL);
   CREATE INDEX live_effects_by_run ON live_effects (run);`,

  `ALTER TABLE live_runs ADD COLUMN is_cancelled INTEGER NOT NULL DEFAULT 0;
   CREATE TABLE callers (
     name TEXT PRIMARY KEY,
     token_hash TEXT UNIQUE,
     terms TEXT NOT NULL,
     created_at INTEGER NOT NULL,
     revoked_at INTEGER,
     rested_at REAL NOT NULL DEFAULT 0
   );
   CREATE TABLE caller_days (
     caller TEXT NOT NULL,
     day INTEGER NOT NULL,
     calls INTEGER NOT NULL,
     cost_micros INTEGER NOT NULL,
     PRIMARY KEY (caller, day)
   ) WITHOUT ROWID;
   CREATE TABLE parked (id TEXT PRIMARY KEY, caller TEXT NOT NULL, size INTEGER NOT NULL, expires_at INTEGER NOT NULL, json TEXT NOT NULL);
   CREATE TABLE results (
     id TEXT PRIMARY KEY,
     caller TEXT NOT NULL,
     key TEXT,
     fingerprint TEXT,
     process TEXT NOT NULL,
     expires_at INTEGER NOT NULL,
     size INTEGER NOT NULL,
     json TEXT
   );
   CREATE UNIQUE INDEX results_by_key ON results (caller, key);
   CREATE INDEX results_by_expiry ON results (expires_at);`,
  `CREATE TABLE workflow_runs (
     id TEXT PRIMARY KEY,
     version INTEGER NOT NULL,
     state TEXT NOT NULL,
     process TEXT NOT NULL,
     workspace TEXT NOT NULL,
     service TEXT,
     epoch INTEGER NOT NULL,
     is_cancelled INTEGER NOT NULL,
     changed_at INTEGER NOT NULL
   );
   CREATE TABLE checkpoints (
     seq INTEGER PRIMARY KEY,
     run TEXT NOT NULL,
     scope TEXT NOT NULL,
     unit TEXT NOT NULL,
     name TEXT NOT NULL,
     at INTEGER NOT NULL,
     value TEXT NOT NULL
   );
   CREATE INDEX checkpoints_by_scope ON checkpoints (run, scope);
   CREATE TABLE schedules (
     workspace TEXT NOT NULL,
     name TEXT NOT NULL,
     version INTEGER NOT NULL,
     plan TEXT NOT NULL,
     through INTEGER NOT NULL,
     process TEXT,
     last TEXT,
     PRIMARY KEY (workspace, name)
   );`,

  // From this version on, stored values may be encrypted. See `encryption.ts`.
  "CREATE INDEX workflow_runs_by_change ON workflow_runs (changed_at);",

  // The first reader summarizes the records that are already there. See `history/summaries.ts`.
  `CREATE TABLE run_summaries (
     last INTEGER NOT NULL,
     first INTEGER NOT NULL,
     skill TEXT NOT NULL,
     json TEXT NOT NULL,
     PRIMARY KEY (last, first, skill)
   );
   CREATE TABLE run_summaries_epoch (epoch INTEGER NOT NULL);
   INSERT INTO run_summaries_epoch VALUES (0);`,
];
