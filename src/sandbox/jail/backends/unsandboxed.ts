import { homedir } from "node:os";
import { delimiter } from "node:path";
import { SkillcellError } from "../../../contract/errors.js";
import { trustedPath } from "../../../disk/find-program.js";
import type { Backend } from "./backend.js";
import { initCommand, PARENT_SCRIPT } from "./init.js";

/** Runs a program with no jail, for `--unsandboxed`. Limits are still enforced, but permissions are not. */
export const unsandboxed: Backend = {
  name: "none",
  launch(spec) {
    if (process.platform === "win32") {
      throw new SkillcellError(
        "sandbox_unavailable",
        "On Windows a program's limits cannot be held, even without a jail.",
        {
          hint: "Run Skillcell in WSL 2.",
        },
      );
    }
    const { command, env } = initCommand(spec);
    const PATH = [env.PATH, ...trustedPath()].join(delimiter);
    return {
      file: "/bin/sh",
      args: ["-c", PARENT_SCRIPT, "skillcell", ...command],
      cwd: spec.cwd,
      env: { HOME: homedir(), ...env, PATH },
    };
  },
};
