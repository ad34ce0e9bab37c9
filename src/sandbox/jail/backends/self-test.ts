import { existsSync, mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { dirname, join } from "node:path";
import { Cancellation } from "../../../contract/cancellation.js";
import { SkillcellError } from "../../../contract/errors.js";
import { MB } from "../../../contract/units.js";
import { isInside } from "../../../disk/paths.js";
import { PROGRAM_FOLDERS } from "../files/system-paths.js";
import { Jail } from "../jail.js";
import { Scratch } from "../scratch.js";
import type { Backend, Feature, JailSpec, Mount } from "./backend.js";
import type { Verdict } from "./verdicts.js";

const TEST_MS = 60_000;
const PROBE = `
const fs = require("fs");
const attempt = (work) => { try { return work() } catch { return "stopped" } };
const seen = [fs.readFileSync("open", "utf8"), attempt(() => fs.readFileSync("../closed", "utf8"))];
attempt(() => fs.writeFileSync("written", ""));
const done = () => { console.log(seen.join()); process.exit() };
require("net").connect(+process.argv[1], "127.0.0.1").on("connect", done).on("error", done);
setTimeout(done, 2000);`;

/** Returns what the program printed, or throws the reason why the jail did not run it. */
export async function runIn(
  backend: Backend,
  program: string,
  features: Feature[],
  spec: Pick<JailSpec, "command" | "cwd" | "mounts">,
): Promise<string> {
  const scratch = new Scratch();
  try {
    const jail = await Jail.open(
      backend.launch(
        { ...spec, env: { PATH: "/usr/bin:/bin" }, memory: 256 * MB, processes: 16, scratch: scratch.path },
        program,
        features,
      ),
    );
    const timer = setTimeout(() => jail.kill(), TEST_MS);
    let [printed, said] = ["", ""];
    jail.stdout.on("data", (chunk) => (printed += chunk));
    jail.onStderr = (bytes) => (said += bytes);
    const status = await jail
      .start(256 * MB, new Cancellation())
      .then(() => jail.gone)
      .finally(() => clearTimeout(timer));
    if (status !== 0)
      throw new SkillcellError("sandbox_unavailable", `A test program failed in it: ${said.trim().slice(-400)}`);
    return printed.trim();
  } finally {
    scratch.remove();
  }
}

function nodeMounts(): Mount[] {
  const isSystems = PROGRAM_FOLDERS.some((folder) => isInside(folder, process.execPath));
  const paths = isSystems
    ? []
    : [process.execPath, join(dirname(process.execPath), "../lib")].filter((path) => existsSync(path));
  return paths.map((path) => ({ path, access: "read" }));
}

/** Returns the features if a program runs with them, and none otherwise. */
async function tryFeatures(backend: Backend, program: string, folder: string, features: Feature[]): Promise<Feature[]> {
  let mount: Mount = { path: folder, access: features.includes("tmp-overlay") ? "discard" : "read" };
  if (features.includes("overlay"))
    mount = { path: folder, access: "overlay", upper: mkdtempSync(`${folder}-`), work: mkdtempSync(`${folder}-`) };
  const command = ["/bin/sh", "-c", mount.access === "read" ? ":" : ": > written"];
  const [outcome] = await Promise.allSettled([
    runIn(backend, program, features, { command, cwd: folder, mounts: [mount] }),
  ]);
  return outcome.status === "fulfilled" ? features : [];
}

async function findFeatures(backend: Backend, program: string, folder: string): Promise<Feature[]> {
  if (backend.name !== "bubblewrap") return [];
  const candidates: Feature[] = ["size", "disable-userns", "overlay", "tmp-overlay"];
  const found = (await Promise.all(candidates.map((each) => tryFeatures(backend, program, folder, [each])))).flat();
  if (found.includes("overlay")) return found;
  const nested = await tryFeatures(backend, program, folder, [...found, "overlay", "outer-overlay"]);
  return nested.length > 0 ? nested : found;
}

/** A jail passes if a program in it can read what it was given, and fails at a read, a write and a connection. */
export async function selfTest(backend: Backend, program: string): Promise<Pick<Verdict, "features" | "fault">> {
  const scratch = new Scratch();
  let wasReached = false;
  const server = createServer((socket) => {
    wasReached = true;
    socket.destroy();
  });
  try {
    const folder = join(scratch.path(), "given");
    mkdirSync(folder);
    writeFileSync(join(folder, "open"), "open");
    writeFileSync(join(scratch.path(), "closed"), "closed");
    await new Promise<void>((resolve, reject) => server.on("error", reject).listen(0, "127.0.0.1", resolve));
    const features = await findFeatures(backend, program, folder);
    const command = [process.execPath, "-e", PROBE, String((server.address() as AddressInfo).port)];
    const printed = await runIn(backend, program, features, {
      command,
      cwd: folder,
      mounts: [...nodeMounts(), { path: folder, access: "read" }],
    });
    const leaks = [
      printed !== "open,stopped" && "a read",
      existsSync(join(folder, "written")) && "a write",
      wasReached && "a connection",
    ].filter(Boolean);
    return leaks.length === 0 ? { features } : { features: [], fault: `It did not stop ${leaks.join(", ")}.` };
  } catch (error) {
    // A lack of resources in this process says nothing about the jail, and must not be stored as its result.
    if (error instanceof SkillcellError && error.code === "unavailable") throw error;
    return { features: [], fault: (error as Error).message };
  } finally {
    server.close();
    scratch.remove();
  }
}
