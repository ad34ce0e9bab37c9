/** A database's `user_version` is the number of these that it has had. Add to the end, and never edit one. */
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
];
