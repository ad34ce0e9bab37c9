import { spawn } from "node:child_process";
import { devNull } from "node:os";
import { SkillcellError } from "../../contract/errors.js";
import { findOnPath } from "../../disk/find-program.js";
import { githubServer } from "./address.js";
import type { FetchContext } from "./source.js";

const GIT_MS = 10 * 60_000;
/**
 * Variables that bind git to a repository. They are set when a git hook runs this command, and must not be inherited.
 */
const REPOSITORY_VARIABLE =
  /^GIT_(?:DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|SHALLOW_FILE|PREFIX|\w*OBJECT_DIRECTOR\w+)$/;
/** A credential helper that reads the token from the environment, so that the token appears on no command line. */
const TOKEN_HELPER = '!f() { echo username=x-access-token; echo "password=$SKILLCELL_GITHUB_TOKEN"; }; f';

export function githubToken(): string | undefined {
  return process.env.GITHUB_TOKEN || process.env.GH_TOKEN || undefined;
}

function environment(canAsk: boolean): NodeJS.ProcessEnv {
  const kept = Object.entries(process.env).filter(([name]) => !REPOSITORY_VARIABLE.test(name));
  const silent = { GIT_TERMINAL_PROMPT: "0", GCM_INTERACTIVE: "never", SSH_ASKPASS_REQUIRE: "never" };
  return {
    GIT_ALLOW_PROTOCOL: "https:http:ssh:git:file",
    ...Object.fromEntries(kept),
    ...(!canAsk && silent),
    SKILLCELL_GITHUB_TOKEN: githubToken(),
    LC_ALL: "C",
  };
}

function settings(): string[] {
  const helper = `credential.${githubServer()}.helper`;
  const login = githubToken() ? [`${helper}=`, `${helper}=${TOKEN_HELPER}`] : [];
  const fixed = [`core.hooksPath=${devNull}`, "gc.auto=0", "maintenance.auto=false", "fetch.unpackLimit=1"];
  return [...fixed, ...login].flatMap((setting) => ["-c", setting]);
}

export class GitFailure extends Error {}

/** Runs git on a bare repository, with the user's settings and no hooks. Rejects with git's error output. */
export function git(repository: string, args: string[], { signal, canAsk }: FetchContext, input = ""): Promise<Buffer> {
  const program = findOnPath("git");
  if (!program)
    throw new SkillcellError("requirement_missing", "This source needs `git`.", { hint: "Put git on the `PATH`." });
  // A detached process has no controlling terminal, so `ssh` cannot prompt for a password.
  const detached = !canAsk && process.platform !== "win32";
  const options = { cwd: repository, env: environment(canAsk), detached };
  const child = spawn(program, [...settings(), "--git-dir=.", ...args], options);
  const stop = () => (detached && child.pid && child.exitCode === null ? process.kill(-child.pid) : child.kill());
  const timer = setTimeout(stop, GIT_MS);
  signal.addEventListener("abort", stop);
  const [stdout, stderr]: [Buffer[], Buffer[]] = [[], []];
  child.stdout.on("data", (chunk: Buffer) => stdout.push(chunk));
  child.stderr.on("data", (chunk: Buffer) => stderr.length < 100 && stderr.push(chunk));
  child.stdin.on("error", () => child.stdin.destroy()).end(input);
  return new Promise<Buffer>((resolve, reject) => {
    child.on("error", reject).on("close", (status) => {
      if (status === 0 && !signal.aborted) resolve(Buffer.concat(stdout));
      else reject(signal.reason ?? new GitFailure(Buffer.concat(stderr).toString().trim() || "git was stopped"));
    });
  }).finally(() => {
    clearTimeout(timer);
    signal.removeEventListener("abort", stop);
  });
}
