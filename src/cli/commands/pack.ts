import { relative, resolve } from "node:path";
import { statOf } from "../../disk/paths.js";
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
    const { checkNotShipped, packageAt } = await import("../install/shipping.js");
    const { envelopeOf } = await import("../../packages/publishing/package.js");
    const { tarballOf, wrapperOf } = await import("../../packages/publishing/tarball.js");
    const { writeShared } = await import("../../disk/files.js");
    const skillPackage = await packageAt(invocation);
    const isSigned = envelopeOf(skillPackage) !== undefined;
    const { name, version } = skillPackage.contract;
    const out = flags.out ?? ".";
    const isFolder = /[\\/]$/.test(out) || statOf(out)?.isDirectory();
    const path = isFolder ? resolve(out, `${name}-${version.replace(/[^\w.+-]/g, "-")}.tgz`) : resolve(out);
    checkNotShipped(skillPackage, path);
    writeShared(path, tarballOf(skillPackage, wrapperOf(skillPackage, flags.package)));
    const { digest, leftOut } = skillPackage;
    const files = [...skillPackage.files.keys()].sort();
    return {
      data: { ok: true, path, name, version, digest, isSigned, files, leftOut },
      text: relative(process.cwd(), path),
    };
  },
};
