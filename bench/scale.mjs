import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse, stringify } from "yaml";
import { importSource } from "../scripts/import-source.mjs";
import { compare, interleave, median } from "./measure.mjs";
import { BIN, CHECKOUT, place, SCHEMA, succeeded } from "./place.mjs";

const ANALYZER = join(CHECKOUT, "dist/skills/git-diff-analyzer");

/** Files of 8 hunks, with a risk on one added line in 2,000. */
function diffOf(megabytes) {
  const parts = [];
  for (let file = 0, size = 0, added = 0; size < megabytes * 2 ** 20; file++) {
    const path = `src/area-${file % 40}/module-${file}.ts`;
    const lines = [`diff --git a/${path} b/${path}`, "index 1111111..2222222 100644", `--- a/${path}`, `+++ b/${path}`];
    for (let hunk = 0; hunk < 8; hunk++) {
      const code = (sign, count) =>
        Array.from({ length: count }, (_, n) =>
          sign === "+" && ++added % 2000 === 0
            ? "+  debugger;"
            : `${sign}  const value${n} = compute(items[${hunk}], { retries: ${file % 7} });`,
        );
      lines.push(
        `@@ -${hunk * 50 + 1},14 +${hunk * 54 + 1},18 @@`,
        ...code(" ", 3),
        ...code("-", 8),
        ...code("+", 12),
        ...code(" ", 3),
      );
    }
    parts.push(`${lines.join("\n")}\n`);
    size += parts.at(-1).length;
  }
  // As it would come from a file or a pipe: one flat string.
  return { diff_output: Buffer.from(parts.join("")).toString(), max_file_size_kb: 512 };
}

export async function largeInput() {
  const here = place();
  const raised = join(here.workspace, "raised");
  cpSync(ANALYZER, raised, { recursive: true });
  const manifest = parse(readFileSync(join(raised, "skill.yaml"), "utf8"));
  writeFileSync(
    join(raised, "skill.yaml"),
    stringify({ ...manifest, limits: { memory: "2GB", cpu: "60s", timeout: "60s" } }),
  );
  const { execute } = await importSource(join(ANALYZER, "execute.ts"));
  const [small, large] = [diffOf(5), diffOf(50)];
  const runtime = await here.runtime();
  const call = (skill, input) => async () => succeeded(await runtime.run(skill, input));

  const near = await interleave(40, { ours: [call("git-diff-analyzer", small), 5], direct: [() => execute(small), 5] });
  compare("`git-diff-analyzer` on 5 MB, against its function", median(near.ours), median(near.direct), { most: 1.5 });
  // Ten small calls are timed as one, so that both sides span the same stretch of a noisy machine.
  async function tenSmall() {
    for (let n = 0; n < 10; n++) await call("./raised", small)();
  }
  const far = await interleave(15, { large: call("./raised", large), tenSmall });
  compare("The same on 50 MB, against 5 MB: time", median(far.large), median(far.tenSmall) / 10, { most: 12 });

  const peaks = { large: [], small: [] };
  for (let round = 0; round < 3; round++) {
    for (const [name, input] of Object.entries({ large, small })) {
      const { run } = succeeded(await runtime.run("./raised", input, { caller: `${name}${round}` }));
      peaks[name].push(run.peakMemoryKb / 1024);
    }
  }
  compare("The same: a new cell's peak memory", median(peaks.large), median(peaks.small), { most: 12, unit: "MB" });
  await runtime.close();
}

function catalogOf(count) {
  const files = {
    "peak.cjs": 'process.on("exit", () => require("fs").writeFileSync("peak", String(process.resourceUsage().maxRSS)))',
  };
  for (let n = 0; n < count; n++) {
    files[`skills/skill-${n}/SKILL.md`] =
      `---\nname: skill-${n}\ndescription: Does job number ${n}.\n---\n${"Some instructions. ".repeat(100)}`;
    if (n % 2) files[`skills/skill-${n}/skill.yaml`] = { entry: "execute.ts", input: SCHEMA, permissions: ["fs-read"] };
  }
  const here = place(files);
  const peaks = [];
  function list() {
    const { skills } = JSON.parse(here.node(["-r", "./peak.cjs", BIN, "list", "--json"]));
    if (skills.length < count) throw new Error("Some skills were not listed.");
    peaks.push(Number(readFileSync(join(here.workspace, "peak"))) / 1024);
  }
  return { list, peaks };
}

export async function largeCatalog() {
  const [large, small] = [catalogOf(2000), catalogOf(200)];
  const times = await interleave(7, { large: large.list, small: small.list });
  compare("`list` of 2,000 skills, against 200: time", median(times.large), median(times.small), { most: 12 });
  compare("The same: peak memory", median(large.peaks), median(small.peaks), { most: 12, unit: "MB" });
}
