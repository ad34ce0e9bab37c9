import { spawnSync } from "node:child_process";
import { join } from "node:path";
import { Cancellation } from "../contract/cancellation.js";
import { SkillcellError } from "../contract/errors.js";
import { DEFAULT_LIMITS } from "../contract/limits.js";
import { statOf } from "../disk/paths.js";
import { ownJob } from "../runners/cell-job.js";
import type { Host } from "../runtime/index.js";
import { knownOuterJail } from "../sandbox/cell/outer-jail.js";
import type { Mount } from "../sandbox/jail/backends/backend.js";
import { defaultJail, type ProvenJail } from "../sandbox/jail/backends/jails.js";
import { developerFolder } from "../sandbox/jail/backends/seatbelt/system.js";
import { runIn } from "../sandbox/jail/backends/self-test.js";
import { holdsNoCredentials, linkedRepository } from "../sandbox/jail/files/git-views.js";
import { findProgram } from "../sandbox/jail/files/programs.js";
import { attempt, type Diagnosis } from "./finding.js";
import { bubblewrapLimits, seatbeltLimits } from "./jail-limits.js";

const TRIES_TO_READ = 'export const execute = () => Deno.stat("/").then(() => "open", () => "closed");';

const TRIALS = {
  sh: ["-c", "pwd -P && cat <<END\nA here-document can need a temporary file.\nEND"],
  python3: ["-c", "import os, tempfile; os.getcwd(); tempfile.TemporaryFile()"],
  git: ["config", "--list"],
};

async function tryCell(host: Host): Promise<string> {
  const { output } = await host.cells.run("doctor", ownJob(TRIES_TO_READ, {}, DEFAULT_LIMITS, new Cancellation()));
  if (output !== "closed")
    throw new SkillcellError("sandbox_unavailable", "A cell did not stop a read.", {
      hint: "Install Skillcell again.",
    });
  const wall = knownOuterJail(host.home);
  return `Runs TypeScript and WebAssembly, ${wall && wall !== "none" ? "within a jail as a second wall" : "with no jail around it"}.`;
}

function versionOf({ backend, program }: ProvenJail): string {
  if (backend.name !== "bubblewrap") return process.platform === "darwin" ? "Seatbelt" : backend.name;
  return spawnSync(program, ["--version"], { encoding: "utf8", timeout: 5000 }).stdout?.trim() || backend.name;
}

/** Runs those of the usual programs that are installed, since a jail can work and still hide something that they need. */
function tryPrograms(host: Host, { backend, program, features }: ProvenJail): Promise<Diagnosis>[] {
  return Object.entries(TRIALS).flatMap(([name, args]) => {
    const found = findProgram(name, host.contentCache);
    // With no developer tools, Apple's shim would open a window that offers to install them.
    const isBareShim =
      process.platform === "darwin" && name !== "sh" && found?.path === `/usr/bin/${name}` && !developerFolder();
    if (!found || isBareShim) return [];
    return attempt("sandbox", `${name} in a jail`, "warning", async () => {
      const mounts = found.needs.map((path): Mount => ({ path, access: "read" }));
      await runIn(backend, program, features, { command: [found.path, ...args], cwd: "/usr", mounts });
      return `${found.path} runs.`;
    });
  });
}

function checkGitSettings({ workspace }: Host): Diagnosis[] {
  const file = join(linkedRepository(workspace)?.common ?? join(workspace, ".git"), "config");
  if (!statOf(file) || holdsNoCredentials(file)) return [];
  const message = `\`${file}\` may hold credentials, and Seatbelt cannot show a cleaned copy. So git fails in this workspace's jails.`;
  const fix = "Move its logins, tokens and comments to your global settings, or add `--allow fs-read:.git/config`.";
  return [{ area: "sandbox", subject: "git's settings", state: "warning", message, fix }];
}

async function checkJail(host: Host): Promise<Diagnosis[]> {
  const testing = host.jails.get(defaultJail(), true);
  const subject = `jail (${defaultJail()})`;
  const jail = await attempt(
    "sandbox",
    subject,
    "warning",
    async () => `Runs programs, with ${versionOf(await testing)}.`,
  );
  if (jail.state !== "ok") return [jail];
  const proven = await testing;
  const limits =
    proven.backend.name === "bubblewrap"
      ? bubblewrapLimits(proven.features)
      : [...seatbeltLimits(), ...checkGitSettings(host)];
  return [jail, ...(await Promise.all(tryPrograms(host, proven))), ...limits];
}

/** Tests each sandbox again, ignoring cached results. */
export async function checkSandboxes(host: Host): Promise<Diagnosis[]> {
  const [jail, gvisor] = await Promise.all([
    checkJail(host),
    attempt("sandbox", "gVisor", "warning", async () => {
      await host.jails.get("gvisor", true);
      return "Runs skills with `isolation: gvisor`.";
    }),
  ]);
  return [await attempt("sandbox", "cell", "fault", () => tryCell(host)), ...jail, gvisor];
}
