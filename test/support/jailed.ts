import { beforeEach } from "vitest";
import { needs } from "./processes.js";
import { World } from "./world.js";

/** Skips every test of a file where one of the programs is missing. */
export function allNeed(...programs) {
  beforeEach((context) => {
    for (const program of programs) needs(context, program);
  });
}

/** A world with the skill `a`, which is one Python script. `more` is the rest of its command. */
export function python(code, manifest = {}, more = []) {
  return new World({
    "skills/a/skill.yaml": { command: ["python3", "{{ skill.dir }}/main.py", ...more], ...manifest },
    "skills/a/main.py": `import json, os, sys, time\n${code}\n`,
  });
}

export function shell(line, manifest = {}) {
  return new World({ "skills/a/skill.yaml": { command: ["sh", "-c", line], protocol: "text", ...manifest } });
}
