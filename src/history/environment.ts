import { hostname, release, userInfo } from "node:os";
import type { RunContext } from "../contract/record.js";
import { DENO_VERSION, VERSION } from "../disk/installation.js";

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container's user may have no entry in `/etc/passwd`.
    return String(process.getuid?.());
  }
}

let known: RunContext["environment"] | undefined;

/** Describes this machine for a record. It lists the names of environment variables, and never their values. */
export function environment(): RunContext["environment"] {
  known ??= {
    system: `${process.platform} ${release()} ${process.arch}`,
    host: hostname(),
    user: userName(),
    versions: { skillcell: VERSION, node: process.versions.node, deno: DENO_VERSION },
    variables: Object.keys(process.env).sort(),
    hidesCredentials: true,
  };
  return known;
}
