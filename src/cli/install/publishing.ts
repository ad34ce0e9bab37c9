import { type PublishOptions, publishPackage } from "../../authoring/publish.js";
import { SkillcellError } from "../../contract/errors.js";
import { checkTag } from "../../packages/publishing/release.js";
import { signersInWords } from "../../packages/signing/signers.js";
import { type CaseResult, runCases } from "../../testing/run-cases.js";
import type { Invocation, Report } from "../command.js";
import { listenersFor } from "../run/listeners.js";
import { StatusLine } from "../status-line.js";
import { sayProblem } from "../terminal.js";
import { packageAt, signingKey, warn } from "./shipping.js";

export type PublishFlags = PublishOptions & { yes?: boolean };

async function runTests(invocation: Invocation<PublishFlags>, name: string, path: string): Promise<CaseResult[]> {
  const { host, flags, signal } = invocation;
  const status = new StatusLine(name);
  const options = { yes: flags.yes, signal, approve: listenersFor(invocation, status).approve };
  const cases: CaseResult[] = [];
  try {
    for await (const each of runCases(host, { name, path, reference: path }, options)) cases.push(each);
  } finally {
    status.stop();
  }
  return cases;
}

export async function publishSkill(invocation: Invocation<PublishFlags>): Promise<Report> {
  const { host, flags, signal } = invocation;
  if (flags.access !== undefined && !["public", "restricted"].includes(flags.access))
    throw new SkillcellError("usage", "`--access` is `public` or `restricted`.");
  if (flags.tag !== undefined) checkTag(flags.tag);
  const skillPackage = await packageAt(invocation);
  const { name, version, tag, signers, isSigned, registry } = await publishPackage(host, skillPackage, flags, {
    signal,
    warn,
    warnOfProblem: (problem) => sayProblem("warning", problem),
    loadKey: (key) => signingKey(invocation, key),
    runTests: (skill, path) => runTests(invocation, skill, path),
  });
  return {
    data: {
      ok: true,
      package: name,
      version,
      tag,
      digest: skillPackage.digest,
      signers,
      registry,
      dryRun: flags.dryRun,
    },
    text: `${flags.dryRun ? "Would publish" : "Published"} ${name}@${version} to ${registry} as \`${tag}\`, ${isSigned ? "signed by " : ""}${signersInWords(signers)}`,
  };
}
