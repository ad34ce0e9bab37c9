import { mkdirSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { wrapCommandWithSandboxMacOS } from "@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js";
import { SkillcellError } from "../../../../contract/errors.js";
import { shellWord } from "../../../../contract/shell-word.js";
import { isInside } from "../../../../disk/paths.js";
import { SYSTEM_SETTINGS } from "../../files/git-user-settings.js";
import { systemMounts } from "../../files/system-paths.js";
import { proxyVariables } from "../../network/bridge.js";
import type { Backend, JailSpec, Mount } from "../backend.js";
import { initCommand, PARENT_SCRIPT } from "../init.js";
import { checkFits } from "../sandbox-runtime.js";
import { fileRules } from "./file-rules.js";
import { developerFolder, macosMounts, programsBehindShims } from "./system.js";

/*
 * The jail of macOS. sandbox-runtime writes the part of the profile about processes, services and the network.
 * `file-rules.ts` writes the part about files, because the library's settings cannot open a path inside a closed one for
 * writing, as a private home needs when the workspace is `~`. The library's own proxy and its socket are not used.
 */

type Wrap = typeof wrapCommandWithSandboxMacOS;

/** The library returns only a whole shell line, so its rules are cut out of that. */
function libraryRules(wrap: Wrap, { proxy }: JailSpec, temporary: string): string {
  const line = wrap({
    ...{ command: "skillcell", binShell: "/bin/sh", readConfig: undefined, writeConfig: undefined },
    ...{ needsNetworkRestriction: true, httpProxyPort: proxy?.port, allowUnixSockets: [temporary] },
  });
  const rules = /\/usr\/bin\/sandbox-exec -p '(\(version 1\)\n\(deny default.*?)\n; File read\n/s.exec(line)?.[1];
  if (rules !== undefined) return rules.replaceAll(`'"'"'`, "'");
  throw new SkillcellError(
    "sandbox_unavailable",
    "`@anthropic-ai/sandbox-runtime` wrote a profile of an unknown form.",
    {
      hint: "Install Skillcell again.",
    },
  );
}

/**
 * Apple's shims in `/usr/bin` write to a cache that decides what they start outside the jail too, so that cache stays closed.
 * Scripts in `folder`, just before `/usr/bin` on the `PATH`, start the real programs instead.
 */
function withoutShims(spec: JailSpec, programs: Map<string, string>, folder: string): JailSpec {
  for (const [name, path] of programs)
    writeFileSync(join(folder, name), `#!/bin/sh\nexec ${shellWord(path)} "$@"\n`, { mode: 0o755 });
  const [program = "", ...args] = spec.command;
  const real = dirname(program) === "/usr/bin" ? programs.get(basename(program)) : undefined;
  const folders = (spec.env.PATH ?? "/usr/bin:/bin")
    .split(":")
    .flatMap((each) => (each === "/usr/bin" ? [folder, each] : each));
  return { ...spec, command: [real ?? program, ...args], env: { ...spec.env, PATH: folders.join(":") } };
}

/** `root` is where the system's developer tools are looked for. */
export function seatbeltWith(wrap: Wrap, root = "/"): Backend {
  return {
    name: "sandbox-runtime",
    program: "sandbox-exec",
    usesPort: true,
    launch(spec, program) {
      checkFits(spec);
      const inScratch = (name: string) => join(spec.scratch(), name);
      const [temporary, bin, empty] = [inScratch("tmp"), inScratch("bin"), inScratch("empty")];
      const [script, profile] = [inScratch("start.sh"), inScratch("profile.sb")];
      for (const folder of [temporary, bin, empty]) mkdirSync(folder);
      const developer = developerFolder(root);
      const { command, env } = initCommand(withoutShims(spec, programsBehindShims(developer), bin));

      // `getcwd` must be able to list its folder. A program that may open no file starts in an empty one instead.
      const isClosed = spec.mounts.some(({ path, access }) => access === "empty" && path === spec.cwd);
      const cwd = isClosed && !spec.granted?.hasFiles ? empty : spec.cwd;
      const settings = spec.mounts.find(({ path }) => path === SYSTEM_SETTINGS);
      const gitSettings = settings && "source" in settings ? settings.source : undefined;
      const variables = {
        ...{ HOME: temporary, TMPDIR: temporary, TMPPREFIX: join(temporary, "zsh") },
        GIT_CONFIG_SYSTEM: gitSettings ?? "/dev/null",
        ...env,
        ...(spec.proxy && { ...proxyVariables(spec.proxy.port, spec.proxy.password), SKILLCELL_SHARED_LOOPBACK: "1" }),
      };
      const lines = [
        ...Object.entries(variables).map(([name, value]) => `export ${name}=${shellWord(value)}`),
        `cd ${shellWord(cwd)} || exit 70`,
        `exec ${command.map(shellWord).join(" ")}`,
      ];
      writeFileSync(script, lines.join("\n"), { mode: 0o600 });

      const own: Mount[] = [
        ...[script, bin, empty, ...(gitSettings ? [gitSettings] : [])].map((path): Mount => ({ path, access: "read" })),
        // The files that those settings name
        ...spec.mounts.filter(({ path, access }) => access === "read" && isInside(spec.scratch(), path)),
        { path: temporary, access: "write" },
      ];
      const mounts = [...systemMounts(), ...macosMounts(developer), ...spec.mounts];
      const files = fileRules(spec, mounts, own, isClosed ? cwd : undefined);
      writeFileSync(profile, [libraryRules(wrap, spec, temporary), ...files].join("\n"), { mode: 0o600 });
      // The skill's variables are set within the sandbox, since some make a program write a file as it starts.
      const args = ["-c", PARENT_SCRIPT, "skillcell", program, "-f", profile, "/bin/sh", script];
      return { file: "/bin/sh", args, cwd: empty };
    },
  };
}

export async function loadSeatbelt(): Promise<Backend> {
  const library = await import("@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js");
  return seatbeltWith(library.wrapCommandWithSandboxMacOS);
}
