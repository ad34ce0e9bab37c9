import { writeFileSync } from "node:fs";
import { isIP } from "node:net";
import { join } from "node:path";
import { SkillcellError } from "../../contract/errors.js";
import { bareHost } from "../../contract/origin.js";
import { builtFile } from "../../disk/installation.js";
import { dataLimitKb } from "../processes.js";
import type { Forward, JailSpec, Mount } from "./backend.js";
import { BRIDGE_NODE, bridgeNode } from "./bridge-node.js";

/** On standard error: the jail stands, and waits for a line before it starts the program. */
export const STARTED = "\x01";
/** On standard error: the program has ended, and the shell's `times` follow. */
export const ENDED = "\x02\x02";

const BRIDGE = { script: "/.skillcell/bridge.cjs", socket: "/.skillcell/proxy" };
const BRIDGE_PORT = 43128;

export function proxyVariables(port: number, password: string): Record<string, string> {
  const url = `http://${password && `skill:${password}@`}127.0.0.1:${port}`;
  const names = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"];
  return { ...Object.fromEntries(names.map((name) => [name, url])), NODE_USE_ENV_PROXY: "1" };
}

/**
 * The first process of every jail: a shell that sets limits, runs the program, and reaps what that leaves.
 * The loader's variables are kept from the shell itself, so that no code of the skill's runs before the limits.
 */
export function initCommand(
  { command, env, memory }: JailSpec,
  before = "",
): { command: string[]; env: Record<string, string> } {
  const data = dataLimitKb(memory);
  const script = [
    "ulimit -c 0",
    process.platform === "linux" && `ulimit -d ${data} 2>/dev/null || [ "$(ulimit -d)" -le ${data} ] || exit 70`,
    before,
    "printf '\\001' >&2; read _ || exit 70",
    '"$@" 3<&-; status=$?',
    "{ printf '\\002\\002'; times; } >&2; exit $status",
  ];
  const entries = Object.entries(env);
  const isLoaders = ([name]: [string, string]) => /^(?:LD_|DYLD_|GCONV_PATH|BASH|SHELLOPTS|ENV$|IFS$|PS4$)/.test(name);
  const late = entries.filter(isLoaders).map((pair) => pair.join("="));
  return {
    command: [
      "/bin/sh",
      "-c",
      script.filter(Boolean).join("\n"),
      "skillcell",
      ...(late.length > 0 ? ["/usr/bin/env", ...late] : []),
      ...command,
    ],
    env: Object.fromEntries(entries.filter((entry) => !isLoaders(entry))),
  };
}

function addressFor({ host, port }: Forward, names: string[]): string {
  const bare = bareHost(host);
  const isLoopback = bare === "::1" || bare.startsWith("127.");
  if ((isIP(bare) && !isLoopback) || port < 1024) {
    throw new SkillcellError("sandbox_unavailable", `A jail cannot stand in for \`tcp://${host}:${port}\`.`, {
      hint: "It can for a host's name or a loopback address, with a port from 1024 up. Give the address a name in `/etc/hosts`.",
    });
  }
  if (isIP(bare)) return bare;
  return host === "localhost" ? "127.0.0.1" : `127.1.0.${names.indexOf(host) + 1}`;
}

/** For a jail with a network of its own: its hosts file, and the bridge from its loopback to the host's proxy. */
export function networkParts({ proxy, scratch }: JailSpec): {
  mounts: Mount[];
  env: Record<string, string>;
  before: string;
} {
  const names = [...new Set(proxy?.forwards.map(({ host }) => host))];
  const routes = proxy?.forwards.map((forward) => ({ ...forward, address: addressFor(forward, names) })) ?? [];
  const named = routes
    .filter(({ address }) => address.startsWith("127.1.0."))
    .map(({ address, host }) => `${address} ${host}\n`);
  const hosts = named.length > 0 ? join(scratch(), "hosts") : builtFile("jail/hosts");
  if (named.length > 0) writeFileSync(hosts, `127.0.0.1 localhost\n${named.join("")}`);
  const read = (path: string, source: string): Mount => ({ path, access: "read", source });
  if (!proxy) return { mounts: [read("/etc/hosts", hosts)], env: {}, before: "" };
  const listeners = JSON.stringify([{ address: "127.0.0.1", port: BRIDGE_PORT }, ...routes]);
  const node = bridgeNode();
  return {
    mounts: [
      read("/etc/hosts", hosts),
      ...node.mounts,
      read(BRIDGE.script, builtFile("jail/bridge.cjs")),
      read(BRIDGE.socket, proxy.socket),
    ],
    env: { ...proxyVariables(BRIDGE_PORT, ""), SKILLCELL_BRIDGE: listeners, SKILLCELL_LIBRARIES: node.libraryPath },
    before: `[ "$(/usr/bin/env -i LD_LIBRARY_PATH="$SKILLCELL_LIBRARIES" ${BRIDGE_NODE} ${BRIDGE.script} ${BRIDGE.socket} "$SKILLCELL_BRIDGE" </dev/null &)" = listening ] || exit 70
unset SKILLCELL_BRIDGE SKILLCELL_LIBRARIES`,
  };
}

/** For a sandbox that could outlive the host. This shell takes its process group down when descriptor 3 closes. */
export const KEEPER = '(read _ <&3; kill -9 0) </dev/null >/dev/null 2>&1 &\n"$@" 3<&-';
