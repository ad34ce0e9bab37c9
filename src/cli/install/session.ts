import { SkillcellError } from "../../contract/errors.js";
import { proposalInWords } from "../../install/consent.js";
import type { InstallOutcome } from "../../install/install.js";
import { type Dialogue, Installer } from "../../install/installer.js";
import type { InstallScope } from "../../packages/locks/layout.js";
import { signersInWords } from "../../packages/signing/signers.js";
import type { Invocation, Report } from "../command.js";
import { oneLine, printText, say } from "../terminal.js";
import type { InstallFlags } from "./flags.js";

const SCOPES = new Map<string, InstallScope>([
  ["workspace", "workspace"],
  ["local", "workspace"],
  ["user", "user"],
  ["system", "system"],
  ["global", "system"],
]);

function scopeOf({ scope, g }: InstallFlags): InstallScope | undefined {
  const named = scope === undefined ? undefined : SCOPES.get(scope);
  if (scope !== undefined && !named)
    throw new SkillcellError("usage", `\`${scope}\` is not a scope.`, { hint: "Use `workspace`, `user` or `system`." });
  if (g && named && named !== "user")
    throw new SkillcellError("usage", `\`-g\` is the \`user\` scope, and \`--scope\` says \`${scope}\`.`);
  return g ? "user" : named;
}

function dialogueOf({ signal, canAsk, flags }: Invocation<InstallFlags>): Dialogue {
  const said = new Set<string>();
  const warn = (message: string) => {
    if (!said.has(message)) say(message, "warning");
    said.add(message);
  };
  const showDiff = flags.json ? undefined : printText;
  if (!canAsk) return { signal, warn, showDiff };
  const questions = () => import("../questions.js");
  return {
    signal,
    warn,
    showDiff,
    confirm: async (heading, points, question) => (await questions()).askYesOrNo(heading, points, question, signal),
    choose: async (found) =>
      (await questions()).askSome(
        "Which skills?",
        found.map(({ name, contract }) => [name, contract?.description ?? ""]),
        signal,
      ),
  };
}

export async function withInstaller<Value>(
  invocation: Invocation<InstallFlags>,
  work: (installer: Installer) => Promise<Value>,
  scope = scopeOf(invocation.flags) ?? "workspace",
): Promise<Value> {
  const { host, setup, flags } = invocation;
  const { yes, force, allowUnsigned, diff, dryRun, onlyReads } = flags;
  const accept = flags.accept && (await import("../../install/acceptance.js")).parseAccepted(flags.accept);
  const installer = new Installer(
    host,
    setup,
    { scope, yes, force, allowUnsigned, accept, diff, dryRun, onlyReads },
    dialogueOf(invocation),
  );
  try {
    return await work(installer);
  } finally {
    await installer.close();
  }
}

/** Runs a read-only command in the scope that was named, or else in all three. */
export async function inEachScope<Value>(
  invocation: Invocation<InstallFlags>,
  work: (installer: Installer) => Promise<Value>,
): Promise<Value[]> {
  const named = scopeOf(invocation.flags);
  const results: Value[] = [];
  for (const scope of named ? [named] : (["workspace", "user", "system"] as const))
    await withInstaller(
      invocation,
      async (each) => (named || each.layout.scope === scope) && results.push(await work(each)),
      scope,
    );
  return results;
}

export function outcomeReport(outcome: InstallOutcome, verb: string, otherwise = "Everything is up to date."): Report {
  const sections = outcome.installed.map((proposal) => {
    const { name, previous, version, source, abilities, changes, signers, findings = [] } = proposal;
    const heading = `${verb} ${name} ${previous === undefined || previous === version ? "" : `${previous} -> `}${version} from ${source}`;
    if (abilities.length + findings.length === 0 && !changes)
      return `${heading}: no permissions, ${signersInWords(signers)}`;
    return [heading, ...proposalInWords(proposal).map((line) => `  ${oneLine(line)}`)].join("\n");
  });
  const held =
    outcome.heldBack?.map((name) => `Held back ${name}, whose newer version the policy does not allow yet`) ?? [];
  const gone =
    outcome.gone?.map(
      (name) => `Kept ${name}, which its source no longer has. \`skillcell remove ${name}\` removes it`,
    ) ?? [];
  const text = [
    ...sections,
    ...outcome.removed.map((name) => `Removed ${name}, which nothing uses now`),
    ...held,
    ...gone,
  ].join("\n");
  return { data: { ok: true, ...outcome }, text: text || otherwise };
}
