import { spawn } from "node:child_process";
import { join } from "node:path";
import { SandboxManager } from "@anthropic-ai/sandbox-runtime";
import { compare, interleave, median, report } from "./measure.mjs";
import { echoChild, INPUT, PYTHON, place, SCHEMA, succeeded } from "./place.mjs";

function pythonSkill(name, code, manifest = {}) {
  return {
    [`skills/${name}/skill.yaml`]: { command: [PYTHON, "{{ skill.dir }}/main.py"], input: SCHEMA, ...manifest },
    [`skills/${name}/main.py`]: code,
  };
}

function finished(program, args) {
  const child = spawn(program, args, { stdio: "pipe" });
  child.stdout.resume();
  return new Promise((resolve, reject) =>
    child.on("close", (status) => (status === 0 ? resolve() : reject(new Error(`${program} ended with ${status}`)))),
  );
}

export async function jailStart() {
  const here = place({
    ...pythonSkill("plain", "print(1)"),
    ...pythonSkill("online", "print(1)", { permissions: ["network"] }),
    ...pythonSkill("gvisor", "print(1)", { isolation: "gvisor" }),
  });
  const script = join(here.workspace, "skills/plain/main.py");
  const runtime = await here.runtime();
  const run = (name, options) => async () => succeeded(await runtime.run(name, INPUT, options));
  process.chdir(here.workspace);
  await SandboxManager.initialize({
    filesystem: { denyRead: [], allowWrite: [], denyWrite: [] },
    network: { allowedDomains: [], deniedDomains: [] },
  });
  const times = await interleave(40, {
    bare: () => finished(PYTHON, [script]),
    ours: run("plain"),
    theirs: async () => finished("/bin/sh", ["-c", await SandboxManager.wrapWithSandbox(`${PYTHON} ${script}`)]),
    online: run("online", { yes: true }),
    gvisor: run("gvisor"),
  });
  const added = (name) => median(times[name]) - median(times.bare);
  compare("What the jail adds to a Python script, against `sandbox-runtime`", added("ours"), added("theirs"), {
    most: 1 / 3,
  });
  report("What it adds with a network grant", added("online"), "ms");
  report("What gVisor adds", added("gvisor"), "ms");
  await Promise.all([runtime.close(), SandboxManager.reset()]);
}

export async function warmProgram() {
  const code = `import json, sys
for line in sys.stdin:
    request = json.loads(line)
    sys.stdout.write(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": request["params"]}) + "\\n")`;
  const [runtime, child] = [
    await place(pythonSkill("echo", code, { protocol: "jsonrpc", output: SCHEMA })).runtime(),
    echoChild(),
  ];
  const times = await interleave(20, {
    ours: [async () => succeeded(await runtime.run("echo", INPUT)), 1000],
    child: [child.call, 1000],
  });
  compare("Warm `jsonrpc` call, against an echo child", median(times.ours), median(times.child), { most: 4 });
  child.close();
  await runtime.close();
}
