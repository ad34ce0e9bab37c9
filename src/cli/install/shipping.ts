import type { KeyObject } from "node:crypto";
import { relative } from "node:path";
import { SkillcellError } from "../../contract/errors.js";
import { isPathReference } from "../../contract/reference.js";
import { isInside, realPath, statOf, toPosix } from "../../disk/paths.js";
import { readPackage, type SkillPackage } from "../../packages/publishing/package.js";
import { shippedOf } from "../../packages/publishing/shipped.js";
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

/** An archive among the skill's own files would be packed into the next one, and break its signature. */
export function checkNotShipped({ folder, files }: SkillPackage & { folder: string }, out: string): void {
  const name = toPosix(relative(folder, realPath(out)));
  const archive = { bytes: Buffer.alloc(0), isExecutable: false };
  if (!isInside(folder, realPath(out)) || !shippedOf(new Map(files).set(name, archive)).files.has(name)) return;
  throw new SkillcellError("usage", `\`${name}\` would become one of the skill's own files.`, {
    hint: "Write it outside the skill, or as a `.tgz` at its top, or name it in `.npmignore`.",
  });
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
