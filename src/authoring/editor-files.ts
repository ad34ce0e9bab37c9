import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

// VS Code fills these in.
const variable = (name: string): string => `\${${name}}`;

const LAUNCHES = [
  {
    label: "Skillcell: debug this skill",
    args: ["run", variable("fileDirname"), "--inspect", "--input", variable("input:skillInput")],
  },
  { label: "Skillcell: replay the last run", args: ["runs", "replay", "last", "--current", "--inspect"] },
];

const FILES = {
  "launch.json": {
    version: "0.2.0",
    configurations: LAUNCHES.map(({ label }) => ({
      name: label,
      type: "node",
      request: "attach",
      address: "127.0.0.1",
      port: 9229,
      preLaunchTask: label,
      // A cell receives its bundle over a pipe, with an inline source map, so the map has no location on disk.
      resolveSourceMapLocations: null,
      pauseForSourceMap: true,
      continueOnAttach: true,
    })),
  },
  "tasks.json": {
    version: "2.0.0",
    tasks: LAUNCHES.map(({ label, args }) => ({
      label,
      type: "process",
      command: "skillcell",
      args,
      isBackground: true,
      problemMatcher: {
        owner: "skillcell",
        pattern: { regexp: "^error: (.+?):(\\d+):(?:\\d+:)? (.*)$", file: 1, line: 2, message: 3 },
        fileLocation: "absolute",
        background: { activeOnStart: true, beginsPattern: "^Starting$", endsPattern: "Debugger listening" },
      },
    })),
    inputs: [{ id: "skillInput", type: "promptString", description: "The skill's input, as JSON", default: "{}" }],
  },
};

/** Writes the debug configuration into a folder's `.vscode`, unless either file exists. Returns the paths written. */
export function writeEditorFiles(folder: string): string[] {
  const files = Object.entries(FILES).map(([name, content]) => ({ path: join(folder, ".vscode", name), content }));
  if (files.some(({ path }) => existsSync(path))) return [];
  mkdirSync(join(folder, ".vscode"), { recursive: true });
  for (const { path, content } of files) writeFileSync(path, `${JSON.stringify(content, null, 2)}\n`, { flag: "wx" });
  return files.map(({ path }) => path);
}
