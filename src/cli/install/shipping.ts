import type { KeyObject } from "node:crypto";
import { isPathReference } from "../../contract/reference.js";
import { statOf } from "../../disk/paths.js";
import { readPackage, type SkillPackage } from "../../packages/publishing/package.js";
import { privateKey } from "../../packages/signing/keys.js";
import { type Invocation, typedPath } from "../command.js";
import { say } from "../terminal.js";

export function warn(message: string): void {
  say(message, "warning");
}

/** The skill in the folder that was named, or with that name. By default, the current folder's. */
export async function packageAt({
  host,
  setup,
  args: [typed = "."],
}: Invocation<object>): Promise<SkillPackage & { folder: string }> {
  const path = typedPath(typed, host);
  const isPath = isPathReference(typed) || /[\\/]/.test(typed) || statOf(path)?.isDirectory();
  const folder = isPath ? setup.catalog.filesAt(path, "workspace").folder : (await setup.catalog.locate(typed)).path;
  const skillPackage = await readPackage(folder, warn);
  if (skillPackage.leftOut.length > 0) warn(`Left out: ${skillPackage.leftOut.join(", ")}.`);
  return { ...skillPackage, folder };
}

export async function passphraseOf(
  { canAsk, signal }: Invocation<object>,
  question: string,
): Promise<string | undefined> {
  return (
    process.env.SKILLCELL_KEY_PASSPHRASE ||
    (canAsk ? (await import("../questions.js")).askSecret(question, signal) : undefined)
  );
}

export function signingKey(invocation: Invocation<object>, typed: string): Promise<KeyObject> {
  return privateKey(invocation.host.home, typed, () => passphraseOf(invocation, `The passphrase of \`${typed}\`?`));
}
