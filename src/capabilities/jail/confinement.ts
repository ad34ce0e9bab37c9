import { delimiter } from "node:path";
import type { Cancellation } from "../../contract/cancellation.js";
import { SkillcellError } from "../../contract/errors.js";
import { DEFAULT_PROCESSES, type Limits } from "../../contract/limits.js";
import { builtFile } from "../../disk/installation.js";
import { realPath, statOf } from "../../disk/paths.js";
import type { Grant } from "../../policy/grant.js";
import type { Launch } from "../../sandbox/jail/backend.js";
import { Jail } from "../../sandbox/jail/jail.js";
import type { ProvenJail } from "../../sandbox/jail/jails.js";
import { Scratch } from "../../sandbox/jail/scratch.js";
import { type Furniture, type MountPlan, planMounts } from "./mount-plan.js";
import { makePlaceholders } from "./placeholders.js";
import type { Installed } from "./programs.js";
import type { JailProxy } from "./proxy.js";

/** A program to run under a grant. */
export interface ProgramRequest {
  jail: ProvenJail;
  grant: Grant;
  limits: Limits;
  isDryRun: boolean;
  command: string[];
  cwd?: string;
  env: Record<string, string>;
  programs: Installed[];
  furniture: Furniture;
}

const SYSTEM_PATH = ["/usr/local/bin", "/usr/bin", "/bin"];
const CERTIFICATES = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"];
const DEFAULTS = { LANG: "C.UTF-8", PYTHONUTF8: "1", PYTHONUNBUFFERED: "1", PYTHONDONTWRITEBYTECODE: "1" };

function hasNetwork({ grant, jail }: ProgramRequest): boolean {
  return jail.backend.name !== "none" && grant.permissions.some(({ kind }) => kind === "network");
}

function certificatesFor(request: ProgramRequest): Record<string, string> {
  const names = hasNetwork(request) ? CERTIFICATES.filter((name) => statOf(process.env[name] ?? "")?.isFile()) : [];
  return Object.fromEntries(names.map((name) => [name, realPath(process.env[name] as string)]));
}

/** Before Node 22.21, `fetch` reads no proxy variable. */
const FETCH_PROXY = "jail/fetch-proxy.cjs";

function nodeOptionsFor(request: ProgramRequest): Record<string, string> {
  if (!hasNetwork(request)) return {};
  const preload = `--require "${builtFile(FETCH_PROXY).replace(/["\\]/g, "\\$&")}"`;
  return { NODE_OPTIONS: `${preload} ${request.env.NODE_OPTIONS ?? ""}`.trimEnd() };
}

function planFor(request: ProgramRequest): MountPlan {
  const { grant, furniture, programs, isDryRun } = request;
  const readable = [
    ...furniture.readable,
    ...programs.flatMap(({ needs }) => needs),
    ...Object.values(certificatesFor(request)),
    ...(hasNetwork(request) ? [FETCH_PROXY, "package-undici.cjs"].map((name) => builtFile(name)) : []),
  ];
  return planMounts(grant, { ...furniture, readable }, isDryRun);
}

/** A mount holds on to a file, not to its name. One that was replaced on the host is no longer covered or shown. */
function fingerprint({ mounts }: MountPlan): string {
  return JSON.stringify(mounts.map((mount) => [mount, statOf(mount.path)?.ino]));
}

/** A jail that holds one grant, with its proxy and its scratch folder. */
export class Confinement {
  readonly request: ProgramRequest;
  readonly #scratch = new Scratch();
  jail!: Jail;
  proxy: JailProxy | undefined;
  #launch: Launch | undefined;
  #plan: MountPlan | undefined;
  #fingerprint = "";
  #takeBack: (() => void) | undefined;

  private constructor(request: ProgramRequest) {
    this.request = request;
  }

  /** The program is running once this resolves. */
  static async open(request: ProgramRequest, cancellation: Cancellation): Promise<Confinement> {
    const confinement = new Confinement(request);
    try {
      await confinement.#start(cancellation);
      return confinement;
    } catch (error) {
      confinement.release();
      throw error;
    }
  }

  /** Whether a new jail for the same request would show the same files. */
  isCurrent(): boolean {
    if (!this.#plan || this.#plan.stamps.unchanged()) return true;
    this.#plan = planFor(this.request);
    return fingerprint(this.#plan) === this.#fingerprint;
  }

  /** What a dry run kept from the disk. */
  discarded(): ReturnType<NonNullable<Launch["discarded"]>> {
    return this.#launch?.discarded?.() ?? [];
  }

  /** Only once the jail is gone. */
  release(): void {
    this.proxy?.close();
    this.#takeBack?.();
    this.#scratch.remove();
  }

  async #start(cancellation: Cancellation): Promise<void> {
    const { request } = this;
    const {
      jail: { backend, program, features },
      grant,
      limits,
      command,
      programs,
      isDryRun,
    } = request;
    if (command.some((word) => word.includes("\0")))
      throw new SkillcellError("invalid_input", "A program's argument cannot hold a zero byte.");
    if (backend.name === "none" && isDryRun) {
      throw new SkillcellError(
        "sandbox_unavailable",
        "Without a jail, nothing can hold back a program's effects for a dry run.",
      );
    }
    if (hasNetwork(request)) this.proxy = new (await import("./proxy.js")).JailProxy();
    const proxy = await this.proxy?.listen(grant, this.#scratch.path(), backend.usesPort === true);
    this.#plan = backend.name === "none" ? undefined : planFor(request);
    const { mounts = [], missing = [] } = this.#plan ?? {};
    if (!isDryRun)
      this.#takeBack = makePlaceholders(
        missing,
        mounts.map(({ path }) => path),
      );
    if (this.#plan) this.#fingerprint = fingerprint(this.#plan);

    const PATH = [...new Set([...programs.flatMap(({ bins }) => bins), ...SYSTEM_PATH])].join(delimiter);
    const env = { ...DEFAULTS, PATH, ...certificatesFor(request), ...request.env, ...nodeOptionsFor(request) };
    const sizes = { memory: limits.memory, processes: limits.processes ?? DEFAULT_PROCESSES };
    const spec = {
      command,
      cwd: request.cwd ?? grant.cwd,
      env,
      mounts,
      proxy,
      scratch: this.#scratch.path,
      ...sizes,
    };
    this.#launch = backend.launch(spec, program, features);
    this.jail = await Jail.open(this.#launch);
    await this.jail.start(limits.memory, cancellation);
  }
}
