import { SkillcellError } from "../../../contract/errors.js";
import { writeAtomically } from "../../../disk/files.js";
import { findOnPath } from "../../../disk/find-program.js";
import type { Backend, Feature, JailName } from "./backend.js";
import { storedVerdict, subjectOf, type Verdict, verdictFile } from "./verdicts.js";

const BACKENDS: Record<JailName, () => Promise<Backend>> = {
  bubblewrap: async () => (await import("./bubblewrap.js")).bubblewrap,
  "sandbox-runtime": async () =>
    process.platform === "darwin"
      ? (await import("./seatbelt/seatbelt.js")).loadSeatbelt()
      : (await import("./sandbox-runtime.js")).sandboxRuntime,
  gvisor: async () => (await import("./gvisor.js")).gvisor,
  none: async () => (await import("./unsandboxed.js")).unsandboxed,
};

/** A back end that has passed its self-test here. */
export interface ProvenJail {
  backend: Backend;
  program: string;
  features: Feature[];
  /** Tests the back end again, after a jail did not start. Throws the reason and a remedy if it no longer works. */
  recheck?(): Promise<ProvenJail>;
}

export function defaultJail(): JailName {
  return process.platform === "darwin" || process.env.SKILLCELL_JAIL === "sandbox-runtime"
    ? "sandbox-runtime"
    : "bubblewrap";
}

/** The jail back ends of this machine. None is used before it has passed its self-test. */
export class Jails {
  readonly #home: string;
  readonly #rechecks = new Map<JailName, Promise<ProvenJail>>();
  readonly #proven = new Map<JailName, Promise<ProvenJail>>();

  constructor(home: string) {
    this.#home = home;
  }

  /**
   * Throws `sandbox_unavailable` with a remedy if the back end does not work. A failed one is tested again on the next
   * call.
   */
  get(name: JailName, retest = false): Promise<ProvenJail> {
    const proving = (retest ? undefined : this.#proven.get(name)) ?? this.#prove(name, retest);
    this.#proven.set(name, proving);
    proving.catch(() => this.#proven.delete(name));
    return proving;
  }

  /** Tests a back end again. Calls that fail together share one test. */
  recheck(name: JailName): Promise<ProvenJail> {
    const testing = this.#rechecks.get(name) ?? this.get(name, true).finally(() => this.#rechecks.delete(name));
    this.#rechecks.set(name, testing);
    return testing;
  }

  async #prove(name: JailName, retest: boolean): Promise<ProvenJail> {
    const backend = await BACKENDS[name]();
    const program = backend.program ? findOnPath(backend.program) : process.execPath;
    if (name === "none") return { backend, program: "", features: [] };
    const stored = program && !retest ? storedVerdict(this.#home, name, program) : undefined;
    const verdict = stored && !stored.fault ? stored : program && (await this.#test(backend, program));
    if (program && verdict && !verdict.fault)
      return { backend, program, features: verdict.features, recheck: () => this.recheck(name) };
    const { remedyFor, thisMachine } = await import("./remedies.js");
    const reason = verdict ? verdict.fault : `\`${backend.program}\` is not on the PATH.`;
    const machine = thisMachine(reason);
    const remedy = remedyFor(name, program !== undefined, machine);
    // In an agent's sandbox the reader is a model, which may not pass that flag.
    const orElse = machine.isInSandbox
      ? ""
      : " Or, for a skill that you trust with all of your rights, add `--unsandboxed`.";
    throw new SkillcellError(
      "sandbox_unavailable",
      `Programs run in a jail, and ${name} does not work here. ${reason}`,
      {
        hint: remedy + orElse,
        details: { jail: name, reason, remedy },
      },
    );
  }

  async #test(backend: Backend, program: string): Promise<Verdict> {
    const found = await (await import("./self-test.js")).selfTest(backend, program);
    const verdict = { ...found, subject: subjectOf(program, found), testedAt: Date.now() };
    try {
      writeAtomically(verdictFile(this.#home, backend.name), JSON.stringify(verdict));
    } catch (error) {
      // With a home folder that cannot be written, each command tests anew.
      if (!(error instanceof SkillcellError)) throw error;
    }
    return verdict;
  }
}
