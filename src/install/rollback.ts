import { SkillcellError } from "../contract/errors.js";
import type { Canary } from "../contract/installation.js";
import type { InstallScope } from "../packages/locks/layout.js";
import type { Setup } from "../resolution/resolver.js";
import type { Host } from "../runtime/index.js";
import { commit } from "./commit.js";
import { fetchLocked } from "./fetch-locked.js";
import { type InstallOutcome, install } from "./install.js";
import { Installer } from "./installer.js";

function dropCanary(installer: Installer, name: string): Promise<unknown> {
  return commit(installer, { changes: [{ kind: "canary", name, canary: undefined }], keepsLock: true });
}

/** Ends a failing canary from within a call, unless another process has already ended or replaced it. */
export async function endCanary(host: Host, setup: Setup, { copy, startedAt }: Canary): Promise<void> {
  const dialogue = { signal: new AbortController().signal, warn: host.history.onError };
  const installer = new Installer(host, setup, { scope: copy.scope as InstallScope }, dialogue);
  if (installer.state.ledger.get(copy.name)?.canary?.startedAt === startedAt) await dropCanary(installer, copy.name);
}

/** Ends a skill's canary if it has one, and otherwise reinstalls the previous version. */
export async function rollback(
  installer: Installer,
  typed: string,
): Promise<InstallOutcome & { endedCanary?: { name: string; version: string } }> {
  const name = await installer.installedName(typed);
  const installed = installer.state.ledger.get(name);
  if (installed?.canary) {
    await dropCanary(installer, name);
    return { installed: [], removed: [], endedCanary: { name, version: installed.canary.entry.version } };
  }
  const [previous] = installed?.history ?? [];
  if (!installed || !previous) {
    throw new SkillcellError("not_found", `This home has had no earlier version of \`${name}\` here.`, {
      hint: "Add the version that you want, as `<source>#<tag>` or `npm:<name>@<version>`.",
    });
  }
  const { agents, indirect, adoptedFrom } = installed.entry;
  return install(
    installer,
    [await fetchLocked(installer, name, { ...previous, agents, indirect, adoptedFrom })],
    "rollback",
  );
}
