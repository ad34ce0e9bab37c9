import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";

function readProc(pid, name) {
  try {
    return readFileSync(`/proc/${pid}/${name}`, "utf8");
  } catch {
    return "";
  }
}

function processTable() {
  if (process.platform !== "linux") {
    const lines = spawnSync("ps", ["-axo", "pid=,ppid=,state=,command="], { encoding: "utf8" })
      .stdout.trim()
      .split("\n");
    const rows = lines.map((line) => /(\d+)\s+(\d+)\s+(\S)\S*\s+(.*)/.exec(line));
    return rows
      .map(([, pid, parent, state, command]) => ({ pid: +pid, parent: +parent, state, command }))
      .filter(({ command }) => !command.startsWith("ps "));
  }
  return readdirSync("/proc").flatMap((name) => {
    const [, state, parent] = (/^\d+$/.test(name) && /.*\) (\S) (\d+)/s.exec(readProc(name, "stat"))) || [];
    return state
      ? [{ pid: +name, parent: +parent, state, command: readProc(name, "cmdline").replaceAll("\0", " ") }]
      : [];
  });
}

/** The living processes under one. */
export function descendants(root = process.pid) {
  const table = processTable().filter(({ state }) => state !== "Z");
  const found = table.filter(({ parent }) => parent === root);
  for (const { pid } of found) found.push(...table.filter(({ parent }) => parent === pid));
  return found;
}

export function stillAlive(processes) {
  const living = new Set(processTable().flatMap(({ pid, state }) => (state === "Z" ? [] : [pid])));
  return processes.filter(({ pid }) => living.has(pid));
}

export function cells(root = process.pid) {
  return descendants(root).filter(({ command }) => /^\S*\/deno run /.test(command));
}

const present = new Set();

/** The options of a test or a suite in the tier of `npm run test:real`. A whole file says `@module-tag real`. */
export const REAL = { tags: ["real"] };
export const realIf = (condition) => (condition ? REAL : {});

/** Skips a test, with the reason, where a program that it needs is missing. */
export function needs(context, program, args = ["--version"]) {
  if (!context.task.tags?.includes("real"))
    throw new Error(`A test that needs \`${program}\` must have the tag \`real\`.`);
  if (present.has(program)) return;
  if (spawnSync(program, args, { stdio: "ignore" }).error) context.skip(`needs \`${program}\``);
  present.add(program);
}

/** The living processes of this machine whose command holds a text. */
export function processesNamed(text) {
  return processTable().filter(({ state, command }) => state !== "Z" && command.includes(text));
}
