import { pruneSets, retentionOf } from "../../../changes/change-sets.js";
import { SkillcellError } from "../../../contract/errors.js";
import { parseDuration, parseSize } from "../../../contract/units.js";
import { prune } from "../../../history/prune.js";
import { pruneOutputs, pruneUploads } from "../../../transfer/expiry.js";
import { fileLimitsOf } from "../../../transfer/limits.js";
import type { Command } from "../../command.js";

function amountOf(
  typed: string | undefined,
  parse: (text: string) => number | undefined,
  example: string,
): number | undefined {
  const amount = typed === undefined ? undefined : parse(typed);
  if (typed === undefined || amount !== undefined) return amount;
  throw new SkillcellError("usage", `\`${typed}\` is not understood.`, {
    hint: `Write it with its unit, like \`${example}\`.`,
  });
}

export const runsPrune: Command<{ keep?: string; maxSize?: string }> = {
  name: "runs prune",
  summary:
    "Remove the oldest records, with their undo content, held changes and files, and give their room back to the disk.",
  flags: [
    { usage: "--keep <time>", help: "Keep this long. By default `history.keep`. `0s` removes all." },
    { usage: "--max-size <size>", help: "Keep this much. By default `history.maxSize`." },
    { usage: "-y, --yes", help: "Accepted for scripts. This command asks no question." },
  ],
  async run({ host: { history, home }, setup, flags }) {
    const keep = amountOf(flags.keep, parseDuration, "7d") ?? history.retention?.keep;
    const maxSize = amountOf(flags.maxSize, parseSize, "100MB") ?? history.retention?.maxSize;
    const removed = prune(history.settled(), { keep, maxSize });
    const bounds = retentionOf(setup.config);
    const asked = flags.maxSize === undefined ? undefined : maxSize;
    pruneSets(home, {
      keep: Math.min(bounds.keep, keep ?? bounds.keep),
      maxSize: Math.min(bounds.maxSize, asked ?? bounds.maxSize),
    });
    const files = fileLimitsOf(setup.config);
    files.keep = Math.min(files.keep, keep ?? files.keep);
    files.maxStored = Math.min(files.maxStored, asked ?? files.maxStored);
    await pruneOutputs(home, files);
    await pruneUploads(home, history.settled(), files.keep);
    return { data: { removed }, text: `Removed ${removed} ${removed === 1 ? "run" : "runs"}.` };
  },
};
