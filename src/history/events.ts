import { randomUUID } from "node:crypto";
import { basename } from "node:path";
import { formatPermission } from "../contract/permission.js";
import type { Approval } from "../policy/approvals.js";
import { contextOf, type HistoryEntry } from "./chain.js";
import { environment } from "./environment.js";

let latest = { time: -1, start: "" };

/** Returns a version 7 UUID. It starts with the time, so new ids go at the end of an index. */
export function newId(now = Date.now()): string {
  if (now !== latest.time) {
    const hex = now.toString(16).padStart(12, "0");
    latest = { time: now, start: `${hex.slice(0, 8)}-${hex.slice(8)}-7` };
  }
  return latest.start + randomUUID().slice(15);
}

/** Builds a record of something other than a run, such as an approval or a prune. */
export function eventEntry(kind: HistoryEntry["kind"], skill: string, workspace: string, body: object): HistoryEntry {
  return {
    kind,
    id: newId(),
    parent: null,
    skill,
    version: "",
    caller: "",
    door: "",
    status: "ok",
    code: null,
    startedAt: Date.now(),
    durationUs: 0,
    costMicros: 0,
    context: contextOf({ workspace, environment: environment() }),
    body: JSON.stringify(body),
  };
}

/** Builds the record of an approval, or of a revocation if `approval` is absent. */
export function approvalEntry(path: string, approval: Approval | undefined, workspace: string): HistoryEntry {
  if (!approval) return eventEntry("revocation", basename(path), workspace, { path });
  const [own, ...others] = approval.asks.map(({ name, identity, permissions, dependencies }) => ({
    name,
    identity,
    permissions: permissions.map(formatPermission),
    dependencies,
  }));
  const grant = { permissions: own?.permissions, denials: approval.deny.map(formatPermission) };
  const body = {
    path,
    identity: own?.identity,
    grant,
    dependencies: own?.dependencies,
    reaches: others,
    unsandboxed: approval.unsandboxed || undefined,
  };
  return eventEntry("approval", own?.name ?? basename(path), workspace, body);
}
