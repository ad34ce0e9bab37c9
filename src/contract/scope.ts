/** The groups of folders in which skills are found, in order of precedence. */
export const SCOPES = ["workspace", "user", "system", "bundled", "worker"] as const;
export type Scope = (typeof SCOPES)[number];
