import type { Flag } from "../command.js";

export interface InstallFlags {
  scope?: string;
  g?: boolean;
  yes?: boolean;
  /** False with `--no-guard`. */
  guard?: boolean;
  force?: boolean;
  allowUnsigned?: boolean;
  accept?: string[];
  diff?: boolean;
  dryRun?: boolean;
  /** Set by a command that only looks at sources. */
  onlyReads?: boolean;
}

export const SCOPE_FLAGS: Flag[] = [
  { usage: "--scope <scope>", help: "`workspace` (the default, also `local`), `user`, or `system` (also `global`)." },
  { usage: "-g", help: "The same as `--scope user`." },
];

export const FORCE: Flag = {
  usage: "--force",
  help: "Go over local edits. A copy of them is kept in the home folder.",
};
export const NO_GUARD: Flag = {
  usage: "--no-guard",
  help: "Leave the agents' settings alone. Their scripts are then not confined.",
};
export const YES: Flag = { usage: "-y, --yes", help: "Approve what is shown, and ask nothing." };
export const ASKS_NOTHING: Flag = { usage: "-y, --yes", help: "Accepted for scripts. It approves nothing." };
export const ALLOW_UNSIGNED: Flag = {
  usage: "--allow-unsigned",
  help: "Accept a version that has lost its trusted signature.",
};
export const ACCEPT: Flag = {
  usage: "--accept <rule>",
  help: "Accept the review's blocking findings of this rule, which `--yes` does not. `<skill>:<rule>` is for one skill.",
  repeats: true,
};
export const KEY: Flag = {
  usage: "--key <name>",
  help: "The key to sign with: its name, or the path of its PEM file.",
};
export const PACKAGE: Flag = {
  usage: "--package <name>",
  help: "The npm package's name, or only its `@scope`. By default, the skill's name.",
};
