import type { GuardPlaces } from "../places.js";

/** A shell command that an agent is about to run. */
export interface ShellCall {
  command: string;
  cwd: string;
}

/** What the agent's user has chosen, and the model cannot change. */
export interface AgentSession {
  /** The folder that the agent was started in. */
  project: string;
  isReadOnly?: boolean;
  /** Whether the verdict `ask` reaches a person. */
  canAsk?: boolean;
  /** Whether the agent asks before every command that it does not know. */
  asksAlways?: boolean;
  /** What the agent's sandbox closes, where the session itself says so. */
  fileRules?: FileRule[];
}

/** One of the user's rules for shell commands, in the agent's own settings. */
export interface CommandRule {
  /** As the user wrote it. */
  text: string;
  decision: "allow" | "ask" | "deny";
  /** `command` is the words of one simple command, with spaces between. */
  matches(command: string): boolean;
}

/** Files that the user keeps from the agent. `pattern` is a line of a `.gitignore` in the folder `base`. */
export interface FileRule {
  kind: "fs-read" | "fs-write";
  base: string;
  pattern: string;
}

export interface Rules {
  /** The first rule that matches a command decides. */
  commands: CommandRule[];
  files?: FileRule[];
  /** Set if the agent would run any literal line unasked, because it would run it in its own sandbox. */
  allowsAll?: boolean;
  /** The `TMPDIR` of the agent's commands, where that is not the agent's own. */
  temporaryFolder?: string;
}

export type RuleVerdict =
  | { kind: "pass" }
  | { kind: "deny"; reason: string }
  /** A person decides. With `command`, that runs in place of the model's. */
  | { kind: "ask"; reason: string; command?: string }
  /** With `isAllowed`, the user's own rules would have let the model's line run unasked. */
  | { kind: "reroute"; command: string; isAllowed: boolean };

/** A file that is wholly ours, or our one item in a list in the user's JSON file. `fresh` is the content of a new file. */
export type SettingsEdit =
  { file: string; text: string } | { file: string; list: string[]; item: unknown; fresh?: object };

/** How the guard works in one agent. `request` is the JSON that the agent sends to its hook. */
export interface Adapter {
  /** As `--agent` takes it. */
  name: string;
  title: string;
  /** The folder of the user's settings. */
  folder(): string;
  /** The shell line that starts the hook. */
  hookLine(places: GuardPlaces): string;
  edits(places: GuardPlaces): SettingsEdit[];
  /** Returns `undefined` for a tool that is not the shell. */
  read(request: unknown): ShellCall | undefined;
  /** Called only for a line that concerns the guard, so it may read files. */
  session(request: unknown): AgentSession;
  /** The agent checks its rules against the rerouted line only, so the guard checks them against the model's. */
  rules(session: AgentSession, request: unknown): Promise<Rules>;
  answer(verdict: RuleVerdict, request: unknown): object | undefined;
  /** A request as the agent would send it, to test the hook with. */
  sample(call: ShellCall): object;
  /** Set if the agent's settings have a rule that makes it ask about the wrapper's verb `ask`. */
  asksByVerb?: true;
  /** Set if the agent asks about a program's absolute path, but not about its name. */
  prefersBareName?: true;
  /** What the user must do after the settings are written. */
  nextStep?: string;
  /** Why the agent would not start the hook, although its settings name it. */
  obstacle?(workspace: string): Promise<{ reason: string; fix: string } | undefined>;
}
