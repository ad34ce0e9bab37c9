import { relative } from "node:path";
import type { Command } from "../command.js";
import { PACKAGE } from "../install/flags.js";

export const pack: Command<{ out?: string; package?: string }> = {
  name: "pack",
  args: "[folder]",
  summary: "Write a skill as a `.tgz`, with the same bytes for the same files. Secrets are left out.",
  flags: [
    { usage: "-o, --out <path>", help: "The file, or its folder. By default, `<name>-<version>.tgz` here." },
    PACKAGE,
  ],
  async run(invocation) {
    const { flags } = invocation;
    const { packageAt } = await import("../install/shipping.js");
    const { envelopeOf } = await import("../../packages/publishing/package.js");
    const { writeArchive } = await import("../../packages/publishing/pack.js");
    const skillPackage = await packageAt(invocation);
    const isSigned = envelopeOf(skillPackage) !== undefined;
    const { name, version } = skillPackage.contract;
    const path = writeArchive(skillPackage, flags.out ?? ".", flags.package);
    const { digest, leftOut } = skillPackage;
    const files = [...skillPackage.files.keys()].sort();
    return {
      data: { ok: true, path, name, version, digest, isSigned, files, leftOut },
      text: relative(process.cwd(), path),
    };
  },
};
