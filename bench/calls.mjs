import { join } from "node:path";
import { compare, interleave, mean, median } from "./measure.mjs";
import { BIN, CHECKOUT, ECHO_SKILL, echoChild, INPUT, place, succeeded } from "./place.mjs";

export async function warmCall() {
  const here = place({
    ...ECHO_SKILL,
    "script.js": 'console.log(JSON.stringify(JSON.parse(require("fs").readFileSync(0))))',
  });
  const [runtime, child] = [await here.runtime(), echoChild()];
  // A round is two full batches of records, so none is written in another contender's time.
  const times = await interleave(30, {
    ours: [async () => succeeded(await runtime.run("echo", INPUT)), 1024],
    child: [child.call, 1000],
    script: () => here.node(["script.js"], JSON.stringify(INPUT)),
  });
  compare("Warm call, against an echo child", median(times.ours), median(times.child), { most: 3 });
  compare("The same by the mean, which counts the writing of records", mean(times.ours), mean(times.child), {
    most: 2,
  });
  compare("Warm call, against `node script.js`", median(times.ours), median(times.script), { least: 150 });
  child.close();
  await runtime.close();
}

/** The lower bound for any command that runs a cell: Node that only starts Deno. */
const START_DENO = `require("child_process").spawn(${JSON.stringify(join(CHECKOUT, "node_modules/deno/deno"))},
  ["run", "--no-config", "--no-lock", "empty.js"], { stdio: "ignore", env: { DENO_NO_UPDATE_CHECK: "1", DENO_DIR: "empty.js" } })
  .on("exit", process.exit)`;

export async function wholeCommand() {
  const here = place({ ...ECHO_SKILL, "empty.js": "" });
  const times = await interleave(40, {
    ours: () => here.node([BIN, "run", "echo", "hello"]),
    node: () => here.node(["-e", ""]),
    lowerBound: () => here.node(["-e", START_DENO]),
  });
  compare('Whole `skillcell run`, against `node -e ""`', median(times.ours), median(times.node), { most: 2.5 });
  compare(
    "Lower bound: Node that starts Deno on an empty file, with no jail",
    median(times.lowerBound),
    median(times.node),
  );
}
