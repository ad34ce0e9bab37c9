import type { Skill } from "../contract/contract.js";
import type { Authority } from "../runtime/authorize.js";
import type { Call } from "../runtime/call.js";
import type { Host } from "../runtime/host.js";
import type { CallOptions } from "../runtime/options.js";
import type { Verified } from "../resolution/resolver.js";
import { WorkflowTable } from "../storage/workflow-table.js";
import { DurableRun } from "./durable-run.js";

/** All that a run began with, and is resumed with. */
export interface RunStart {
  startedAt: number;
  reference: string;
  skill: Skill;
  digest: string;
  identity: string;
  origin: string | undefined;
  input: unknown;
  /** The identity of every skill that it can reach. */
  pins: Authority["reach"];
  config: string;
  /** Where its relative paths start. By default, the workspace. */
  cwd?: string;
  /** The flag of the remote engine that has its steps. */
  engine?: string;
  options: Pick<
    CallOptions,
    | "yes"
    | "allow"
    | "deny"
    | "unsandboxed"
    | "record"
    | "model"
    | "caller"
    | "door"
    | "typedPaths"
    | "traceparent"
    | "idempotencyKey"
  >;
}

/** A variable's value may be in the input long before the step that it is granted to. */
export function hideGranted({ history }: Host, { approved, allow }: Authority): void {
  for (const { kind, target } of [...approved.flatMap(({ permissions }) => permissions), ...allow])
    if (kind === "env" && target) history.redactor.add(target, process.env[target]);
}

/** Puts an authorized workflow on disk, before its first step. */
export function beginRun(call: Call, input: unknown): DurableRun {
  const { host, reference, recording, setup } = call;
  const { skill, snapshot, identity, origin } = call.verified as Verified;
  const { yes, allow, deny, unsandboxed, record, model, caller, door, typedPaths, traceparent, idempotencyKey } =
    call.options;
  host.engine?.check(call);
  const start: RunStart = {
    startedAt: recording.startedAt,
    reference,
    skill,
    digest: snapshot.digest,
    identity,
    origin,
    input,
    pins: (call.authority as Authority).reach,
    config: setup.config.file,
    cwd: call.cwd,
    engine: host.engine?.flag,
    options: { yes, allow, deny, unsandboxed, record, model, caller, door, typedPaths, traceparent, idempotencyKey },
  };
  const table = new WorkflowTable(host.database);
  const { id } = call.run;
  const [workspace, service] = [host.workspace, host.service ?? null];
  const row = {
    id,
    state: "running",
    process: "",
    workspace,
    service,
    epoch: 0,
    isCancelled: 0,
  } as const;
  const run = new DurableRun(host, row, start);
  host.database.transaction(() => {
    table.add(id, workspace, service);
    run.writeStart();
    recording.writeAhead();
  });
  return run;
}
