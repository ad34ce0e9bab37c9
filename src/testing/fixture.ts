import { mkdirSync, mkdtempSync, readdirSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, posix, relative } from "node:path";
import { SkillcellError, toFailure } from "../contract/errors.js";
import type { Playback } from "../contract/messages.js";
import type { LogEntry, Result } from "../contract/result.js";
import { reasonOf } from "../disk/files.js";
import { isInside, toPosix } from "../disk/paths.js";
import type { CallOptions, Host } from "../runtime/index.js";
import { runSkill } from "../runtime/index.js";
import type { Fixture } from "./case.js";
import { MockResponder } from "./mock-responder.js";

/*
 * `skillcell test` (`run-cases.ts`) and the `Harness` API both call `runInFixture`. It writes the fixture's files into
 * a temporary workspace, and sends the call through the ordinary call path. `MockResponder` answers each request after
 * its permission check, and `expectations.ts` compares the outcome with what a case expects.
 */

/** What a skill did in one test. */
export interface TestRun {
  result: Result;
  /** Whether the skill made a request that no mock answered. `result` is then that error. */
  isUnmocked: boolean;
  /** The workspace's files afterwards. A folder's name ends in `/`. */
  files: Map<string, Buffer>;
  requests: MockResponder["requests"];
  logs: LogEntry[];
}

/** Returns a file's content after a run, by any spelling of its path. A folder has empty content. */
export function fileAt({ files }: TestRun, path: string): Buffer | undefined {
  const name = posix.normalize(path);
  return files.get(name) ?? files.get(`${name}/`);
}

function layOut(workspace: string, files: Fixture["files"] = {}): void {
  for (const [name, content] of Object.entries(files)) {
    const path = join(workspace, name);
    try {
      // A backslash separates folders on Windows.
      if (!isInside(workspace, path)) throw new Error("it is outside the test's workspace");
      mkdirSync(name.endsWith("/") ? path : dirname(path), { recursive: true });
      if (!name.endsWith("/")) writeFileSync(path, content);
    } catch (error) {
      throw new SkillcellError("usage", `Cannot make the test's file \`${name}\`: ${reasonOf(error)}.`);
    }
  }
}

/** Reads every file under a folder. Links are skipped, because a program could point one outside the workspace. */
function filesIn(workspace: string, folder = workspace): [string, Buffer][] {
  return readdirSync(folder, { withFileTypes: true }).flatMap((item): [string, Buffer][] => {
    const path = join(folder, item.name);
    if (item.isDirectory())
      return [[`${toPosix(relative(workspace, path))}/`, Buffer.alloc(0)], ...filesIn(workspace, path)];
    return item.isFile() ? [[toPosix(relative(workspace, path)), readFileSync(path)]] : [];
  });
}

function playbackOf({ now, readings }: Fixture): Playback | undefined {
  if (now === undefined && !readings) return undefined;
  const all = {
    ...readings,
    ...(now !== undefined && { date: [[now, Number.MAX_SAFE_INTEGER]] as [number, number][] }),
  };
  return { readings: all, startedAt: Number(all.date?.[0]?.[0] ?? Date.now()), wasWarm: false };
}

/** Runs a skill in its real sandbox, with a temporary workspace, and mocks for everything outside that. */
export async function runInFixture(
  host: Host,
  reference: string,
  input: unknown,
  fixture: Fixture,
  options: CallOptions = {},
): Promise<TestRun> {
  const workspace = realpathSync(mkdtempSync(join(tmpdir(), "skillcell-test-")));
  const responder = new MockResponder(fixture);
  const logs: LogEntry[] = [];
  try {
    layOut(workspace, fixture.files);
    const simulation = {
      replace: responder.replace,
      workspace,
      env: fixture.env ?? {},
      playback: playbackOf(fixture),
      timeZone: fixture.timezone,
    };
    const onLog = (entry: LogEntry) => {
      logs.push(entry);
      options.onLog?.(entry);
    };
    const ran = await runSkill(host, reference, input, {
      ...options,
      allow: fixture.allow,
      door: "test",
      simulation,
      onLog,
    });
    const { fault, requests } = responder;
    const result: Result = fault ? { ok: false, error: toFailure(fault), run: ran.run } : ran;
    return { result, isUnmocked: fault !== undefined, files: new Map(filesIn(workspace)), requests, logs };
  } finally {
    rmSync(workspace, { recursive: true, force: true });
  }
}
