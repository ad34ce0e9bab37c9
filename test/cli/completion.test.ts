/** @module-tag real */
import { execFileSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { expect, test } from "vitest";
import { needs } from "../support/processes.js";
import { BIN, World } from "../support/world.js";

const SHELLS = {
  bash: 'eval "$(skillcell completion bash)"; for COMP_LINE; do COMP_POINT=$((${#COMP_LINE})); COMP_WORDBREAKS=" "; _skillcell; echo "${COMPREPLY[*]}"; done',
  fish: "skillcell completion fish | source; for line in $argv; echo (complete -C $line); end",
  zsh: 'compdef() { :; }; _files() { echo; }; compadd() { echo $found; }; eval "$(skillcell completion zsh)"; for line; do words=("${(@s: :)line}"); CURRENT=$#words; _skillcell; done',
};
const LINES = {
  "skillcell val": "validate",
  "skillcell runs re": expect.stringContaining("replay"),
  "skillcell run pdf": "pdf pdf:merge",
  "skillcell run --workspace . pdf:merge --pag": "--pages",
  "skillcell serve --tls-c": "--tls-cert",
  "skillcell run pdf:merge --order d": "descending",
  "skillcell runs list --status in": "interrupted",
  "skillcell runs list --skill pdf:": "pdf:merge",
  "skillcell init a --kind py": "python",
  "skillcell add a -a cur": "cursor",
  "skillcell completion z": "zsh",
};

test.for(Object.keys(SHELLS))("%s completes commands, flags, skills and their fields", (shell, context) => {
  needs(context, shell);
  const world = new World({ "../bin/skillcell": `#!/bin/sh\nexec "${process.execPath}" "${BIN}" "$@"\n` })
    .skill("pdf", "", {
      actions: { merge: { input: { properties: { pages: {}, order: { enum: ["ascending", "descending"] } } } } },
    })
    .skill("pdf;reboot", "");
  chmodSync(world.path("../bin/skillcell"), 0o755);
  const args = ["-c", SHELLS[shell], ...(shell === "fish" ? [] : [shell]), ...Object.keys(LINES)];
  const env = world.env({ PATH: `${world.path("../bin")}:${process.env.PATH}` });
  expect(execFileSync(shell, args, { cwd: world.workspace, env, encoding: "utf8" }).trimEnd().split("\n")).toEqual(
    Object.values(LINES),
  );
});
