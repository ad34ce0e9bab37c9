import { installLayouts } from "../packages/locks/layout.js";
import { Host, type InstallHooks, type RuntimeOptions } from "../runtime/index.js";

/** The installer is imported lazily, because most calls need neither of these hooks. */
const INSTALLS: InstallHooks = {
  recover: async (host) =>
    (await import("../install/transaction.js")).recoverInstalls(Object.values(installLayouts(host))),
  endCanary: async (host, setup, canary) => (await import("../install/rollback.js")).endCanary(host, setup, canary),
};

/** Makes the host of a command, a test or an embedding program. A long-lived host keeps a spare cell ready. */
export function createHost(options: RuntimeOptions & { cwd?: string }, isLongLived: boolean): Host {
  return new Host(options, isLongLived, INSTALLS);
}
