import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { describe, expect, test } from "vitest";
import { commandsIn, logicalLines, readsStdin } from "../../../src/analysis/shell-commands.js";
import { needs, REAL } from "../../support/processes.js";
import { BIN } from "../../support/world.js";
import { adopted, SKILL_MD } from "./adopted.js";

const YES = { yes: true };
const having = (actions, test) => Object.keys(actions).filter((name) => test(actions[name]));

test("a file that only defines things is never an action", async () => {
  const libraries = {
    "doc.py": '#!/usr/bin/env python3\nr"""Docs."""\nclass A:\n    pass\n',
    "guard.py": 'def f():\n    print(1)\n\nif __name__ == "__main__":\n    raise RuntimeError("Import this.")\n',
    "table.py": 'def f():\n    pass\nTABLE = {}\nTABLE.update({"f": f})\n',
    "plain.js":
      "#!/usr/bin/env node\nconst fs = require('fs');\nfunction f() {\n  console.log(process.argv);\n}\nclass A {}\n",
    "typed.ts": "interface A {\n  a: string;\n}\nexport const f = (a: A) => console.log(a, process.argv);\n",
    "common.sh": '#!/bin/bash\nset -eu\nLEVEL=1\nsay() {\n  echo "$1"\n}\ndie() { say "$1"; exit 1; }\n',
    "shapes.rb": "require 'json'\nclass A\n  def f\n    puts 1\n  end\nend\n",
    "subs.pl": "use strict;\nsub f {\n  print 1;\n}\n",
  };
  const programs = {
    "a.js": "function f() {\n  return 1;\n}\nconsole.log(f());\n",
    "b.ts": "export async function main() {}\nawait main();\n",
    "c.sh": "f() {\n  echo 1\n}\nf\n",
    "d.py": 'def f():\n    return 0\n\nif __name__ == "__main__":\n    raise SystemExit(f())\n',
  };
  const { actions, report } = await adopted({ ...libraries, ...programs, "types.d.ts": "declare const a: 1;" });
  expect(Object.keys(actions)).toEqual(["a", "b", "c", "d"]);
  expect(report.skipped).toEqual(
    Object.keys(libraries)
      .sort()
      .map((path) => ({ path, reason: "it is a library" })),
  );
});

test("a script named `exec` leaves that name to the command", async () => {
  expect(Object.keys((await adopted({ "exec.sh": "echo 1" })).actions)).toEqual(["exec-2"]);
});

describe("standard input", () => {
  test.for([
    ["tr a-z A-Z", true],
    ['text="$(cat)"', true],
    ["while read -r line; do", true],
    ["grep -v '^#' | sort", true],
    ['cat "${1:--}"', true],
    ['sort "$@"', true],
    ['cat "$1" | tr a-z A-Z', false],
    ['wc -l < "$1"', false],
    ["jq -e '\n.a\n' \"$file\"", false],
    ["cat <<EOF\nsort\nEOF", false],
    ["echo 'a; cat' # then; sort", false],
  ])("the shell text %j reads it: %s", ([text, expected]) => {
    expect(logicalLines(text).flatMap(commandsIn).some(readsStdin)).toBe(expected);
  });

  test("each script that reads text from it gets a field", async () => {
    const { actions } = await adopted({
      "loop.py": "import sys\nfor line in sys.stdin:\n    print(line)\n",
      "lines.py": "import fileinput\nprint(list(fileinput.input()))\n",
      "node.js": "console.log(require('fs').readFileSync(0, 'utf8'));\n",
      "perl.pl": "print while <STDIN>;\n",
      "json.py": "import json, sys\nprint(json.load(sys.stdin))\n",
      "none.py": "print(1)\n",
    });
    const hasField = ({ stdin, input }) => stdin === "{{ input.stdin }}" && input.properties.stdin.type === "string";
    expect(having(actions, hasField)).toEqual(["lines", "loop", "node", "perl"]);
  });

  test("a pipe reaches an adopted filter", REAL, async (context) => {
    needs(context, "bwrap");
    const { world } = await adopted({ "shout.sh": "tr a-z A-Z\n" });
    const line = ["-c", 'echo hello | "$0" "$1" run kit:shout --raw', process.execPath, BIN];
    const { stdout } = await promisify(execFile)("sh", line, { cwd: world.workspace, env: world.env() });
    expect(stdout).toBe("HELLO\n");
  });
});

describe("child programs", () => {
  test("one that cannot be read brings the default grant, and a well-known reader does not", async () => {
    const { actions } = await adopted({
      "a.sh": "sh job.sh || true\n",
      "b.py": 'import os\nos.system("cat a; ./job")\n',
      "c.py": 'import subprocess\nsubprocess.run(["git", "commit"])\n',
      "d.js": "require('node:child_process').execSync('job');\n",
      "e.rb": 'system("job")\n',
      "f.sh": 'out="$("$TOOL" --fix)"\n',
      "log.py": 'import subprocess\nsubprocess.run(["git", "log"])\n',
      "count.sh":
        'show() {\n  echo "$1"\n}\ncase "$1" in\n  -l|--lines) show "$(wc -l < "$2")" ;;\n  *) exit 2 ;;\nesac\n',
    });
    expect(having(actions, ({ permissions }) => !permissions.includes("fs-write"))).toEqual(["count", "log"]);
  });

  test("a script finds the file that its job makes", REAL, async (context) => {
    needs(context, "bwrap");
    const check = "sh job.sh || true\nif [ -f findings.txt ]; then echo found; else echo all clean; fi\n";
    const { world } = await adopted({ "check.sh": check });
    world.write({ "job.sh": "echo 1 > findings.txt\n" });
    expect(await world.output("kit:check", {}, YES)).toBe("found\n");
  });
});

describe("TypeScript", () => {
  test("runs with what its first line, its globals or the instructions name", async () => {
    const { actions } = await adopted({
      "SKILL.md": `${SKILL_MD}Run \`npx -y bun scripts/main.ts\`.\nOr \`npx tsx scripts/other.ts\`.\n`,
      "scripts/main.ts": 'import { f } from "./lib.js";\nf();\n',
      "scripts/lib.ts": 'export const f = () => Bun.write("a", process.env.NAME);\n',
      "scripts/other.ts": "console.log(1);\n",
      "scripts/first.ts": "#!/usr/bin/env -S npx tsx\nconsole.log(1);\n",
      "scripts/globals.ts": "console.log(Deno.args);\n",
    });
    const programs = Object.fromEntries(
      Object.entries(actions).map(([name, { command }]) => [
        name,
        command.find((word) => !["env", "--"].includes(word)),
      ]),
    );
    expect(programs).toEqual({ main: "bun", other: "tsx", first: "tsx", globals: "deno" });
    expect(actions.main.permissions).toEqual(["env:NAME", "fs-write"]);
  });

  test("gets its own flags unchanged", REAL, async (context) => {
    needs(context, "bwrap");
    const { world } = await adopted({
      "echo.ts": 'const words: string[] = Deno.args;\nconsole.log(words.join(" "));\n',
    });
    expect(await world.output("kit:echo", { args: ["--json", "a"] }, YES)).toBe("--json a\n");
  });
});
