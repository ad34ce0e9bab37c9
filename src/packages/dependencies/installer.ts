import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync, readFileSync, renameSync, rmSync } from "node:fs";
import { basename, join } from "node:path";
import { SkillcellError } from "../../contract/errors.js";
import { homeError, sha256, writeAtomically } from "../../disk/files.js";

const INSTALL_MS = 10 * 60_000;
/** A package that could not be installed is tried again after this long. */
const RETRY_MS = 60 * 60_000;

/** Whether the registry answered that nothing fits, as opposed to a network failure. */
export function isMissing(error: unknown): error is SkillcellError {
  return error instanceof SkillcellError && error.code === "requirement_missing";
}

function outcomeFile(home: string, key: unknown[]): string {
  return join(home, "dependencies", "outcomes", `${sha256(JSON.stringify(key)).slice(0, 32)}.json`);
}

/** Reads the stored outcome of an earlier install, so that a later call needs no package manager and no network. */
export function readOutcome<Value>(home: string, key: unknown[]): Value | undefined {
  try {
    const { value, expires } = JSON.parse(readFileSync(outcomeFile(home, key), "utf8"));
    // A time too far ahead was written while the clock was wrong.
    return expires < Date.now() || expires > Date.now() + RETRY_MS ? undefined : value;
  } catch {
    return undefined;
  }
}

export function writeOutcome(home: string, key: unknown[], value: unknown, isFinal: boolean): void {
  const expires = isFinal ? undefined : Date.now() + RETRY_MS;
  writeAtomically(outcomeFile(home, key), JSON.stringify({ value, expires }));
}

/** Runs a package manager. Returns its error output if it failed, and `undefined` if it succeeded. */
export function runInstaller(
  [file = "", ...args]: string[],
  cwd: string,
  env: NodeJS.ProcessEnv,
  signal: AbortSignal,
): Promise<string | undefined> {
  const shell = process.platform === "win32" && file === "npm";
  const child = spawn(file, args, {
    cwd,
    env,
    shell,
    signal,
    killSignal: "SIGKILL",
    timeout: INSTALL_MS,
    stdio: ["ignore", "ignore", "pipe"],
  });
  let errorOutput = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    errorOutput = (errorOutput + text).slice(0, 16_000);
  });
  return new Promise((resolve, reject) => {
    const hint = `A skill's dependencies are installed with \`${basename(file)}\`. Put it on the \`PATH\`.`;
    child.on("error", (error) =>
      reject(
        signal.reason ?? new SkillcellError("requirement_missing", `Cannot start ${file}: ${error.message}.`, { hint }),
      ),
    );
    child.on("close", (status) => resolve(status === 0 ? undefined : errorOutput || "the installer was stopped"));
  });
}

/**
 * Creates a folder once. The folder appears complete or not at all, even if several commands install it at the same
 * time.
 */
export async function installOnce(folder: string, fill: (staging: string) => Promise<void>): Promise<string> {
  if (existsSync(folder)) return folder;
  const staging = `${folder}.${randomUUID()}.tmp`;
  try {
    await fill(staging);
    renameSync(staging, folder);
  } catch (error) {
    if (error instanceof SkillcellError) throw error;
    if (!existsSync(folder)) throw homeError(folder, error);
  } finally {
    rmSync(staging, { recursive: true, force: true, maxRetries: 3 });
  }
  return folder;
}
