import type { Installation } from "./installation.js";
import type { Limits } from "./limits.js";
import type { Permission } from "./permission.js";
import type { Problem } from "./problem.js";
import type { Sla } from "./record.js";
import type { Scope } from "./scope.js";
import type { Workflow } from "./workflow.js";

export type JsonSchema = boolean | { [keyword: string]: unknown };

/** What runs. The tag is the skill's kind. */
export type Body =
  | { kind: "js"; entry: string; returnsErrors: boolean; protocol?: Protocol }
  | { kind: "wasm"; entry: string; protocol?: Protocol }
  /** With `bin`, the program is that file of an npm package, and `command` holds only its arguments. A prompt's tool has a `pipeline`. */
  | {
      kind: "process";
      command: CommandItem[];
      protocol: Protocol;
      stdin?: string;
      bin?: string;
      pipeline?: CommandItem[][];
    }
  | RemoteBody
  | { kind: "workflow"; workflow: Workflow }
  /** The prompt is filled in last, once the action has all that it inherits. */
  | { kind: "prompt"; prompt?: Prompt }
  | { kind: "instructions" }
  /** Any command that the caller gives. No manifest declares this: every skill has it as its `exec`. */
  | { kind: "exec" };

/** A server, by its `url`, or by the `command` that starts it in a jail. */
export interface RemoteBody {
  kind: "remote";
  isMcp?: boolean;
  url?: string;
  command?: string[];
  headers?: Record<string, string>;
  /** The method or the tool. By default the skill's name. */
  method?: string;
  /** The hash of an MCP tool's definition. */
  pin?: string;
}

export interface SkillTool {
  skill: string;
  name?: string;
  description?: string;
  timeoutMs?: number;
}

export interface CommandTool {
  name: string;
  description: string;
  pipeline: CommandItem[][];
  input: JsonSchema;
  timeoutMs?: number;
}

export interface Prompt {
  /** Instructions are no template: the model follows them, and the input is the user's request. */
  source: { file: string } | { text: string } | { instructions: string };
  skills: SkillTool[];
  commands: CommandTool[];
  /** The input fields whose files go with the prompt. */
  attach: string[];
  /** `answer` is what the model is held to, where that differs from the output. */
  post?: { file: string; body: Body; answer?: JsonSchema; withInput: boolean };
}

export type Kind = Exclude<Body["kind"], "exec">;
export const KINDS: readonly Kind[] = ["js", "wasm", "process", "prompt", "workflow", "remote", "instructions"];
/** The name under which `exec` is called and recorded, as in `pdf:exec`. */
export const EXEC_ACTION = "exec";
export type Protocol = "json" | "text" | "jsonrpc";
export type CommandItem = string | string[];
export type Isolation = "cell" | "jail" | "gvisor";

export interface Requirement {
  name: string;
  check?: string;
  message?: string;
}

/** One entry point of a skill, with everything that it inherits filled in. */
export interface Action {
  /** Absent for the skill's own entry point. */
  name?: string;
  description: string;
  body: Body;
  input?: JsonSchema;
  output?: JsonSchema;
  permissions: Permission[];
  limits: Partial<Limits>;
  /** Package names and their version ranges. */
  dependencies: Record<string, string>;
  requirements: Requirement[];
  environment: Record<string, string>;
  engines: { skillcell?: string; node?: string };
  isolation?: Isolation;
  /** `direct` turns staging off for its programs. */
  writes?: "staged" | "direct";
  confirm: boolean;
  cacheMs?: number;
  /** For a skill that a worker serves: the kinds of permission that it, and all that it calls, has there. */
  reaches?: Permission["kind"][];
}

/** What makes a skill relevant to a project: patterns of paths, and names of packages that it depends on. */
export interface Applies {
  files: string[];
  packages: string[];
}

/** A skill's promises, the same whichever spelling its manifest used. */
export interface Contract {
  name: string;
  version: string;
  description: string;
  kind: Kind;
  main?: Action;
  actions: Action[];
  /** The name of the `SKILL.md` file, as it is spelled on disk. */
  instructionsFile?: string;
  /** For an npm package that prints its contract. Until it has been asked to, only its name is known. */
  package?: { name: string; isProbed: boolean };
  allowedTools: string[];
  triggers: string[];
  priority?: number;
  uses: Record<string, string>;
  applies?: Applies;
  timezone?: string;
  owner?: string;
  cost?: number;
  sla?: Sla;
}

/** A contract, and where it was found. */
export interface Skill {
  contract: Contract;
  /** The real path of the skill's folder. */
  path: string;
  scope: Scope;
  /** The SHA-256 of each file that the contract was read from, by name. */
  sources: Record<string, string>;
  warnings: Problem[];
  installation?: Installation;
  /** Where an installed skill's contract from `adopt` belongs. It has a SHA-256 if it exists, and gave the actions. */
  sidecar?: { path: string; hash?: string };
  /** For a skill that workers serve, where all of them have the same files. */
  digest?: string;
}

/** The path that a skill's approval is kept under. */
export function installPathOf({ installation, path }: Pick<Skill, "installation" | "path">): string {
  return installation?.installPath ?? path;
}

/** The kind that users are shown. What `exec` runs is a program. */
export function kindOf({ kind }: Body): Kind {
  return kind === "exec" ? "process" : kind;
}

export function entryPoints(contract: Contract): Action[] {
  return contract.main ? [contract.main, ...contract.actions] : contract.actions;
}

/** By its manifest alone. JavaScript that imports Node's modules gets a jail too. */
export function declaresJail({ body, isolation = "cell" }: Action): boolean {
  return body.kind === "process" || isolation !== "cell";
}

export function qualifiedName(contract: Contract, action: Action): string {
  return action.name === undefined ? contract.name : `${contract.name}:${action.name}`;
}
