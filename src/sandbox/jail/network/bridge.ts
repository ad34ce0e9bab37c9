import { writeFileSync } from "node:fs";
import { isIP } from "node:net";
import { join } from "node:path";
import { SkillcellError } from "../../../contract/errors.js";
import { bareHost } from "../../../contract/origin.js";
import { isExecutable } from "../../../disk/find-program.js";
import { builtFile } from "../../../disk/installation.js";
import type { Forward, JailSpec, Mount } from "../backends/backend.js";
import { BRIDGE_NODE, bridgeNode } from "./bridge-node.js";

/*
 * A jail with a network of its own has only loopback. Its way out is in three parts:
 *
 * 1. `HTTP_PROXY` and its kin name a port on that loopback. Each granted `tcp://` or loopback origin gets a port too, for
 *    clients that use no proxy.
 * 2. The bridge, `guest-node/bridge.ts`, listens on those ports and carries each connection to a socket file.
 * 3. The host's proxy listens on that file, and checks each connection against the grant.
 *
 * Node takes 30 ms to start, and most programs never connect. So where Perl is installed, a few lines of it open the ports,
 * and start the bridge on them only when the first connection comes.
 */

const BRIDGE = { script: "/.skillcell/bridge.cjs", socket: "/.skillcell/proxy" };
const BRIDGE_PORT = 43128;
const PERL = "/usr/bin/perl";
/** Perl's `Socket` module is slow to load, so the numbers are Linux's: AF_INET is 2, and SOCK_STREAM is 1. */
const LISTEN = `$^F = 9999;
for (split / /, shift) {
  my ($address, $port) = split /:/;
  my $each;
  socket($each, 2, 1, 0) && bind($each, pack "S n C4 x8", 2, $port, split /[.]/, $address) && listen($each, 511) or exit 1;
  vec($waiting, fileno $each, 1) = 1;
  push @open, $each;
}
print "listening";
open STDOUT, ">/dev/null";
1 until select(my $ready = $waiting, undef, undef, undef) > 0;
exec @ARGV, map fileno($_), @open;`;

export function canListenCheaply(): boolean {
  return process.platform === "linux" && isExecutable(PERL);
}

export function proxyVariables(port: number, password: string): Record<string, string> {
  const url = `http://${password && `skill:${password}@`}127.0.0.1:${port}`;
  const names = ["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"];
  return { ...Object.fromEntries(names.map((name) => [name, url])), NODE_USE_ENV_PROXY: "1" };
}

function addressFor({ host, port }: Forward, names: string[]): string {
  const bare = bareHost(host);
  const isLoopback = bare === "::1" || bare.startsWith("127.");
  if ((isIP(bare) && !isLoopback) || port < 1024) {
    throw new SkillcellError("sandbox_unavailable", `A jail cannot forward \`tcp://${host}:${port}\`.`, {
      hint: "It can for a host's name or a loopback address, with a port from 1024 up. Give the address a name in `/etc/hosts`.",
    });
  }
  if (isIP(bare)) return bare;
  return host === "localhost" ? "127.0.0.1" : `127.1.0.${names.indexOf(host) + 1}`;
}

/** The jail's hosts file, and what starts its bridge. `before` is shell code for the jail's first process. */
export function networkParts(
  { proxy, scratch }: JailSpec,
  isLazy = false,
): { mounts: Mount[]; env: Record<string, string>; before: string } {
  const names = [...new Set(proxy?.forwards.map(({ host }) => host))];
  const all = proxy?.forwards.map((forward) => ({ ...forward, address: addressFor(forward, names) })) ?? [];
  const routes = [...new Map(all.map((route) => [`${route.address}:${route.port}`, route])).values()];
  const named = routes
    .filter(({ address }) => address.startsWith("127.1.0."))
    .map(({ address, host }) => `${address} ${host}\n`);
  const hosts = named.length > 0 ? join(scratch(), "hosts") : builtFile("jail/hosts");
  if (named.length > 0) writeFileSync(hosts, `127.0.0.1 localhost\n${named.join("")}`);
  const read = (path: string, source: string): Mount => ({ path, access: "read", source });
  if (!proxy) return { mounts: [read("/etc/hosts", hosts)], env: {}, before: "" };
  const listeners = [{ address: "127.0.0.1", port: BRIDGE_PORT }, ...routes];
  const node = bridgeNode();
  const ports = listeners.map(({ address, port }) => `${address}:${port}`).join(" ");
  const canWait = isLazy && canListenCheaply() && listeners.every(({ address }) => isIP(address) === 4);
  const starter = canWait ? `${PERL} -e '${LISTEN}' '${ports}' ` : "";
  const bridge = `${starter}${BRIDGE_NODE} ${BRIDGE.script} ${BRIDGE.socket} "$SKILLCELL_BRIDGE"`;
  return {
    mounts: [
      read("/etc/hosts", hosts),
      ...node.mounts,
      read(BRIDGE.script, builtFile("jail/bridge.cjs")),
      read(BRIDGE.socket, proxy.socket),
    ],
    env: {
      ...proxyVariables(BRIDGE_PORT, ""),
      SKILLCELL_BRIDGE: JSON.stringify(listeners),
      SKILLCELL_LIBRARIES: node.libraryPath,
    },
    before: `[ "$(/usr/bin/env -i LD_LIBRARY_PATH="$SKILLCELL_LIBRARIES" ${bridge} </dev/null 4<&- 5>&- 6>&- &)" = listening ] || exit 70
unset SKILLCELL_BRIDGE SKILLCELL_LIBRARIES`,
  };
}
