import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { SkillcellError } from "../../../contract/errors.js";
import { shellWord } from "../../../contract/shell-word.js";
import { trustedPath } from "../../../disk/find-program.js";
import { builtFile } from "../../../disk/installation.js";
import { systemMounts } from "../files/system-paths.js";
import { proxyVariables } from "../network/bridge.js";
import type { Backend, JailSpec, Mount } from "./backend.js";
import { initCommand, PARENT_SCRIPT } from "./init.js";

/** Where the library's own bridge listens, on Linux. */
const LINUX_PROXY_PORT = 3128;

function refuse(what: string, hint: string): never {
  throw new SkillcellError("sandbox_unavailable", `This system's jail cannot ${what}.`, { hint });
}

export function checkFits({ mounts, proxy }: JailSpec): void {
  if (mounts.some(({ access }) => access === "discard"))
    refuse("make a dry run of a program that writes", "Try the skill on a copy of the workspace.");
  if (proxy?.forwards.length) refuse("open a `tcp://` grant", "That needs bubblewrap, on Linux.");
}

function checkNoPatterns({ mounts }: JailSpec): void {
  const pattern = mounts.find(({ path }) => /[*?[\]]/.test(path));
  if (pattern)
    refuse(`take \`${pattern.path}\`, which it would read as a pattern`, "Rename it without `*`, `?`, `[` or `]`.");
}

/**
 * The library's own jail on Linux, which has the limits of Seatbelt and so stands in for it in tests. The library keeps one
 * configuration for each process, so each jail has a process of its own.
 */
export const sandboxRuntime: Backend = {
  name: "sandbox-runtime",
  usesPort: true,
  launch(spec) {
    checkFits(spec);
    checkNoPatterns(spec);
    const [temporary, script, settings] = ["tmp", "start.sh", "settings.json"].map((name) =>
      join(spec.scratch(), name),
    ) as [string, string, string];
    mkdirSync(temporary);
    const { proxy } = spec;
    const { command, env } = initCommand(spec);
    const network = proxy && proxyVariables(LINUX_PROXY_PORT, proxy.password);
    const exports = Object.entries({ HOME: temporary, TMPDIR: temporary, ...env, ...network }).map(
      ([name, value]) => `export ${name}=${shellWord(value)}`,
    );
    const empty = spec.mounts.some(({ path, access }) => access === "empty" && path === spec.cwd);
    const enter = `${empty ? `mkdir -p ${shellWord(spec.cwd)} 2>/dev/null; ` : ""}cd ${shellWord(spec.cwd)} || exit 70`;
    // On Linux the library would mount a link's target read-only. The link is made within the jail instead.
    const links = spec.mounts.flatMap((mount) => (mount.access === "link" ? [mount] : []));
    const linking = links.map(
      ({ path, target }) => `mkdir -p ${shellWord(dirname(path))} && ln -s ${shellWord(target)} ${shellWord(path)}`,
    );
    writeFileSync(script, [...exports, ...linking, enter, `exec ${command.map(shellWord).join(" ")}`].join("\n"), {
      mode: 0o600,
    });

    const mounts: Mount[] = [
      ...systemMounts(),
      ...spec.mounts.filter((mount) => !links.some((link) => link === mount)),
    ];
    const having = (...kinds: Mount["access"][]) =>
      mounts.filter(({ access }) => kinds.includes(access)).map(({ path }) => path);
    const replaced = mounts.filter((mount) => "source" in mount && mount.source).map(({ path }) => path);
    const writable = having("write");
    const isShielded = (path: string) => writable.some((root) => `${dirname(path)}/`.startsWith(join(root, "/")));
    const filesystem = {
      denyRead: ["/", ...having("hidden"), ...replaced],
      allowRead: [...having("read", "write", "link").filter((path) => !replaced.includes(path)), script, temporary],
      allowWrite: [...writable, temporary],
      denyWrite: [...having("read", "hidden").filter(isShielded), "/tmp/claude"],
    };
    const ports = proxy && { httpProxyPort: proxy.port, socksProxyPort: proxy.port };
    writeFileSync(
      settings,
      JSON.stringify({ filesystem, network: { allowedDomains: [], deniedDomains: [], ...ports } }),
    );
    const args = [
      "-c",
      PARENT_SCRIPT,
      "skillcell",
      process.execPath,
      builtFile("jail/seatbelt.js"),
      settings,
      `exec /usr/bin/env -i /bin/sh ${shellWord(script)}`,
      ...(spec.hasStreamsApart ? ["apart"] : []),
    ];
    return {
      file: "/bin/sh",
      args,
      cwd: spec.scratch(),
      env: { PATH: trustedPath().join(":"), HOME: spec.scratch(), TMPDIR: spec.scratch() },
    };
  },
};
