import { execFileSync } from "node:child_process";
import { linkSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { compare, interleave, median } from "./measure.mjs";
import { BIN, CHECKOUT, PYTHON, place } from "./place.mjs";

const SRT = join(CHECKOUT, "node_modules/@anthropic-ai/sandbox-runtime/dist/cli.js");
const SKILL = {
  ".agents/skills/s/SKILL.md": "---\nname: s\ndescription: Prints a line.\n---\nRun `line.py`.\n",
  ".agents/skills/s/line.py": "print(1)\n",
};
const LINE = [PYTHON, ".agents/skills/s/line.py"];

function approved(files = {}, ...flags) {
  const here = place({ ...SKILL, ...files });
  here.node([BIN, "approve", "s", ...flags]);
  return { ...here, exec: (...words) => here.node([BIN, "exec", "s", "--", ...words]) };
}

/** Folders of 10 files each, as in a source tree. */
function fill(root, files) {
  for (let folder = 0; folder < files / 10; folder++) {
    const path = join(root, `part-${folder % 100}`, `folder-${folder}`);
    mkdirSync(path, { recursive: true });
    writeFileSync(join(path, "file-0.js"), "");
    for (let file = 1; file < 10; file++) linkSync(join(path, "file-0.js"), join(path, `file-${file}.js`));
  }
}

export async function wholeExec() {
  const settings = {
    filesystem: { denyRead: [], allowWrite: ["."], denyWrite: [] },
    network: { allowedDomains: [], deniedDomains: [] },
  };
  const [small, large] = [approved({ "srt.json": settings }), approved()];
  fill(join(large.workspace, "node_modules"), 180_000);
  fill(join(large.workspace, "src"), 20_000);
  execFileSync("sync");
  const times = await interleave(30, {
    ours: () => small.exec(...LINE),
    srt: () => small.node([SRT, "--settings", "srt.json", ...LINE]),
    large: () => large.exec(...LINE),
  });
  compare(
    "Whole `skillcell exec` of a Python script, against the `srt` command",
    median(times.ours),
    median(times.srt),
    { most: 0.4 },
  );
  compare("The same in a workspace of 200,000 files, against an empty one", median(times.large), median(times.ours), {
    most: 1.4,
  });
}

export async function execPipe() {
  const { workspace: cwd, env } = approved();
  const through = (middle) => () => {
    const count = execFileSync("sh", ["-c", `head -c 1G /dev/zero | ${middle} | wc -c`], { cwd, env });
    if (Number(count) !== 2 ** 30) throw new Error(`Only ${count} bytes came through.`);
  };
  const times = await interleave(5, {
    ours: through(`"${process.execPath}" "${BIN}" exec s -- cat`),
    bare: through("cat"),
  });
  compare("1 GB piped through `exec` of `cat`, against the bare pipe", median(times.ours), median(times.bare), {
    most: 3,
  });
}

/** The largest resident size of any process under a command, in MB. */
function peakMemory({ workspace: cwd, env }, words) {
  const code =
    "import resource as r, subprocess, sys; subprocess.run(sys.argv[1:], check=True); print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)";
  return (
    Number(execFileSync(PYTHON, ["-c", code, process.execPath, BIN, "exec", "s", "--", ...words], { cwd, env })) / 1024
  );
}

export async function stagedWrites() {
  const files = {
    "many.py": 'for n in range(10_000): open(f"out/{n}.txt", "w").write("x" * 100)',
    "large.py":
      'import sys\nwith open("out/large", "wb") as file:\n    for _ in range(int(sys.argv[1])): file.write(b"x" * 2**20)',
  };
  const places = { staged: approved(files), direct: approved(files, "--writes", "direct") };
  /** Each run starts after a `sync`, with an existing empty folder, so that every file is committed separately. */
  async function measure(rounds, count, ...words) {
    const times = { staged: [], direct: [] };
    for (let round = 0; round <= rounds; round++) {
      for (const [name, here] of Object.entries(places)) {
        const out = join(here.workspace, "out");
        rmSync(out, { recursive: true, force: true });
        mkdirSync(out);
        execFileSync("sync");
        const started = performance.now();
        here.exec(PYTHON, ...words);
        if (round > 0) times[name].push(performance.now() - started);
        if (readdirSync(out).length !== count) throw new Error("Not every file landed.");
      }
    }
    return [median(times.staged), median(times.direct)];
  }
  compare(
    "A jailed call that writes 10,000 small files, against `writes: direct`",
    ...(await measure(7, 10_000, "many.py")),
    { most: 2 },
  );
  compare("The same for one file of 1 GB", ...(await measure(5, 1, "large.py", "1024")), { most: 1.3 });
  const [large, small] = ["1024", "1"].map((size) => peakMemory(places.staged, [PYTHON, "large.py", size]));
  compare("The same: peak memory, against a file of 1 MB", large, small, { most: 1.2, unit: "MB" });
}
