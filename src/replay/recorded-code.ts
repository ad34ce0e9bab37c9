import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join } from "node:path";
import { SkillcellError } from "../contract/errors.js";
import type { RunRecord } from "../contract/record.js";
import { unpackCode } from "../history/stored-code.js";
import { isSkillFileName } from "../manifest/skill-files.js";
import type { VerifiedSkill } from "../resolution/verify.js";
import type { Host } from "../runtime/index.js";

/** The reference to call for a replay, and a function that removes any temporary files afterwards. */
interface Code {
  reference: string;
  /** Today's skill, unless the files were unpacked from the record. */
  verified?: VerifiedSkill;
  remove?(): void;
}

function referenceAt(folder: string, { skill, manifest = "" }: RunRecord): string {
  const isLoneFile = /\.ya?ml$/i.test(manifest) && !isSkillFileName(manifest);
  return (isLoneFile ? join(folder, manifest) : folder) + (/:.*/.exec(skill)?.[0] ?? "");
}

/** The current code in the run's folder. It is called by name if the name still leads there, so that it keeps its scope. */
export async function todaysCode(host: Host, run: RunRecord): Promise<Required<Omit<Code, "remove">>> {
  const setup = await host.setup();
  const named = await setup.catalog.locate(run.skill).then(
    ({ path }) => path,
    () => undefined,
  );
  const reference = named === run.path || run.path === undefined ? run.skill : referenceAt(run.path, run);
  return { reference, verified: await setup.resolver.resolveAndVerify(reference) };
}

/** The exact files that the run used: in their folder if they are unchanged, or else unpacked from history. */
export async function recordedCode(host: Host, run: RunRecord): Promise<Code> {
  const today = await todaysCode(host, run).catch((error: unknown) => {
    if (error instanceof SkillcellError) return undefined;
    throw error;
  });
  if (today?.verified.snapshot.digest === run.digest) return today as Code;
  const parent = mkdtempSync(join(tmpdir(), "skillcell-replay-"));
  const remove = () => rmSync(parent, { recursive: true, force: true });
  const folder = join(parent, basename(run.path ?? "skill"));
  try {
    unpackCode(host.database, run.digest ?? "", folder);
  } catch (error) {
    remove();
    throw error;
  }
  return { reference: referenceAt(folder, run), remove };
}
