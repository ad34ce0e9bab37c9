import { join } from "node:path";
import { SkillcellError } from "../../contract/errors.js";
import { openEnvelope } from "../../packages/signing/envelope.js";
import { signersInWords, signersOf } from "../../packages/signing/signers.js";
import { SIGNATURE_FILE } from "../../packages/snapshot.js";
import type { Command } from "../command.js";
import { ASKS_NOTHING, KEY } from "../install/flags.js";

export const sign: Command<{ key?: string }> = {
  name: "sign",
  args: "[folder]",
  summary: "Sign the files that `pack` would ship, into `signature.sig`. Other keys' signatures stay.",
  flags: [KEY, ASKS_NOTHING],
  async run(invocation) {
    const { host, flags } = invocation;
    if (flags.key === undefined)
      throw new SkillcellError("usage", "`sign` needs `--key <name>`.", {
        hint: "`skillcell key generate <name>` makes a key.",
      });
    const { packageAt, signingKey, warn } = await import("../install/shipping.js");
    const { signPackage } = await import("../../packages/publishing/package.js");
    const { writeShared } = await import("../../disk/files.js");
    const skillPackage = await packageAt(invocation);
    const { installation } = await invocation.setup.catalog.locate(skillPackage.folder);
    if (installation)
      throw new SkillcellError(
        "conflict",
        `\`${installation.name}\` is installed, and a new signature would be an edit of it.`,
        { hint: "Sign it in its source, then run `skillcell update`." },
      );
    const signature = signPackage(invocation.host.home, skillPackage, await signingKey(invocation, flags.key), warn);
    const path = join(skillPackage.folder, SIGNATURE_FILE);
    writeShared(path, signature);
    const envelope = openEnvelope(signature);
    const [{ name, version }, signers] = [envelope.statement, signersOf(host.home, envelope)];
    return {
      data: { ok: true, ...envelope.statement, path, signers },
      text: `${name} ${version} is signed by ${signersInWords(signers)}`,
    };
  },
};
