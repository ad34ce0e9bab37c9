import type { Installation } from "./installation.js";
import type { Limits } from "./limits.js";
import type { Permission } from "./permission.js";
import type { Problem } from "./problem.js";
import type { Sla } from "./record.js";
import type { Scope } from "./scope.js";
import type { Workflow } from "./workflow.js";

/*
 * This folder is the lowest layer: the types, grammars and errors that all other folders share. It does no I/O. Start
 * with `Contract` below, then `permission.ts`, `result.ts` and `record.ts`. The `schema-*.ts` files handle JSON Schema,
 * `document*.ts` read YAML with line numbers, and `messages.ts` and `frames.ts` define the protocol between the host
 * and a cell.
 */

export type JsonSchema = boolean | { [keyword: string]: unknown };

/** What runs. The tag is the skill's kind. */
export type Body =
  | { kind: "js"; entry: string; returnsErrors: boolean; protocol?: Protocol }
  | { kind: "wasm"; entry: string; protocol?: Protocol; args?: CommandItem[] }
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
  /** Any command that the caller supplies. No manifest declares this: every skill has it as its `exec`. */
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
  /** Set by `tools: all`. The skill then has every tool of the server, and the pins are in the home folder. */
  hasAllTools?: boolean;
  /** Set for the HTTP with SSE transport of the 2024-11-05 revision. */
  transport?: "sse";
  /** The command's working folder, from the workspace. */
  cwd?: string;
  /** Whether a server that writes files keeps running between requests. */
  background?: boolean;
}

/** Using this as a tool's name lists the server's tools. */
export const EVERY_TOOL = "*";

export function isMcp(body: Body): body is RemoteBody {
  return body.kind === "remote" && body.isMcp === true;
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
  /** With `instructions`, the file is not a template: the model follows it, and the input is the user's request. */
  source: { file: string } | { text: string } | { instructions: string };
  skills: SkillTool[];
  commands: CommandTool[];
  /** The input fields whose files go with the prompt. */
  attach: string[];
  /** The handler that makes the output. `answer` is the schema of the model's answer, if that differs from the output's. */
  post?: { file: string; body: Body; answer?: JsonSchema; withInput: boolean };
}

export type Kind = Exclude<Body["kind"], "exec">;
export const KINDS: readonly Kind[] = ["js", "wasm", "process", "prompt", "workflow", "remote", "instructions"];
/** The name under which `exec` is called and recorded, as in `pdf:exec`. */
export const EXEC_ACTION = "exec";
export type Protocol = "json" | "text" | "jsonrpc";
export type CommandItem = string | string[];
type Isolation = "cell" | "jail" | "gvisor";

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
  /** For a skill that a worker serves: the kinds of permission that the skill and its nested calls have on that worker. */
  reaches?: Permission["kind"][];
}

/** What makes a skill relevant to a project: patterns of paths, and names of packages that it depends on. */
export interface Applies {
  files: string[];
  packages: string[];
}

/** What a skill declares. Every manifest spelling is read into this one form. */
export interface Contract {
  name: string;
  version: string;
  description: string;
  kind: Kind;
  main?: Action;
  actions: Action[];
  /** The name of the `SKILL.md` file, as it is spelled on disk. */
  instructionsFile?: string;
  /** Set for an npm package that prints its own contract. Until it has been probed, only its name is known. */
  package?: { name: string; isProbed: boolean };
  allowedTools: string[];
  /** Set where `SKILL.md` lets only a person start the skill, or only a model. */
  invokedBy?: "user" | "model";
  /** Set where `SKILL.md` takes arguments: the names of their positions, which may be none. */
  argumentNames?: string[];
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
  /**
   * The file in which `adopt` stores an installed skill's contract. `hash` is set if the file exists and supplied the
   * actions.
   */
  sidecar?: { path: string; hash?: string };
  /** Set for a skill that workers serve, if they all have the same files. */
  digest?: string;
}

/** The path under which a skill's approval is stored. */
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

/**
 * Whether the manifest itself requires a jail. JavaScript that imports Node's modules also runs in one, which this
 * cannot see.
 */
export function declaresJail({ body, isolation = "cell" }: Action): boolean {
  return body.kind === "process" || isolation !== "cell";
}

export function qualifiedName(contract: Contract, action: Action): string {
  return action.name === undefined ? contract.name : `${contract.name}:${action.name}`;
}
