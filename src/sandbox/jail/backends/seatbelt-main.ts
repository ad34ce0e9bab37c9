import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { SandboxManager, type SandboxRuntimeConfig } from "@anthropic-ai/sandbox-runtime";

/* The process that holds one instance of the library, for one jail. */

const [settings = "", command = "", apart] = process.argv.slice(2);
const config: SandboxRuntimeConfig = JSON.parse(readFileSync(settings, "utf8"));
// On Linux the library runs a helper of its own within the jail.
config.filesystem.allowRead?.push(
  dirname(dirname(fileURLToPath(import.meta.resolve("@anthropic-ai/sandbox-runtime")))),
);
await SandboxManager.initialize(config);
for (const socket of [SandboxManager.getLinuxHttpSocketPath(), SandboxManager.getLinuxSocksSocketPath()]) {
  if (socket) config.filesystem.allowRead?.push(socket);
}
const wrapped = await SandboxManager.wrapWithSandbox(command, undefined, config);
spawn("/bin/sh", ["-c", wrapped], { stdio: apart ? [0, 1, 2, "ignore", 4, 5, 6] : "inherit" }).on(
  "exit",
  async (status) => {
    await SandboxManager.reset();
    process.exit(status ?? 137);
  },
);
