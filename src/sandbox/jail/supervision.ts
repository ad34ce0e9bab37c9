import { messageOf, SkillcellError } from "../../contract/errors.js";
import { DEFAULT_PROCESSES, limitExceeded } from "../../contract/limits.js";
import type { EffectFacts, Traffic } from "../../contract/record.js";
import type { LogEntry, Usage } from "../../contract/result.js";
import { NotGranted } from "../../policy/grant.js";
import { Budget } from "../budget.js";
import { everyTick, stayAwakeFor } from "../ticker.js";
import type { Confinement } from "./confinement.js";
import type { Gate } from "./network/proxy.js";
import type { CannedResponse, ProxyRequest, Route } from "./network/route.js";
import type { ServedCall } from "./request.js";

/** How a jail's program reaches the world. The call's `Effects` check and record each of these. */
export interface JailEffects {
  /** Returns where the connection may go, or throws the refusal. */
  connect(request: ProxyRequest, method: string): Promise<Route | CannedResponse>;
  /** Lists a write that the program made, and that will be discarded. */
  noteDiscarded(effect: EffectFacts): Promise<void>;
}

/** What supervising a jail needs of the call that it serves. */
export interface Supervisor extends ServedCall {
  jailEffects: JailEffects;
  log(entry: Omit<LogEntry, "skill">): void;
  traffic?: Traffic;
}

/** Holds a jail to its limits for one call, and lets that call's connections through its proxy. */
export class Supervision {
  readonly budget: Budget;
  /** The last connection that the grant did not allow, which is often why a program failed. */
  refusal: SkillcellError | undefined;
  readonly #confinement: Confinement;
  readonly #supervisor: Supervisor;
  readonly #stops: (() => void)[];
  readonly #watcher = () => this.#check();

  /**
   * `spentCpuMs` is what earlier calls of a warm program have used. `stop` ends the call's work when it is cancelled or
   * passes a limit.
   */
  constructor(
    confinement: Confinement,
    supervisor: Supervisor,
    usage: Usage,
    spentCpuMs = 0,
    stop = (_reason: SkillcellError) => confinement.jail.kill(),
  ) {
    const { proxy, request } = confinement;
    this.#confinement = confinement;
    this.#supervisor = supervisor;
    this.budget = new Budget(request.limits, usage, { cpuMs: spentCpuMs, memory: 0 });
    this.#stops = [everyTick(this.#watcher), supervisor.cancellation.watch(stop)];
    if (!proxy) return;
    const gate: Gate = (args, method) => this.#admit(args, method);
    proxy.gates.push(gate);
    const { traffic } = supervisor;
    const before = proxy.bytes();
    this.#stops.push(() => {
      proxy.gates.splice(proxy.gates.indexOf(gate), 1);
      if (!traffic) return;
      traffic.bytesSent += proxy.bytes().sent - before.sent;
      traffic.bytesReceived += proxy.bytes().received - before.received;
    });
  }

  /** Ends the call, if there is an error. */
  enforce(error: SkillcellError | undefined): void {
    if (error) this.#supervisor.cancellation.cancel(error);
  }

  /** Call this after sending a request that the program may answer at once. */
  stayAwake(): void {
    stayAwakeFor(this.#watcher);
  }

  end(): void {
    for (const stop of this.#stops.splice(0)) stop();
  }

  #check(): void {
    const { jail, request } = this.#confinement;
    try {
      const sample = jail.isAlive ? jail.meter?.sample() : undefined;
      if (!sample) return;
      const { processes = DEFAULT_PROCESSES } = request.limits;
      const isCrowded = sample.processes > processes + (request.jail.backend.spareProcesses ?? 0);
      this.enforce(isCrowded ? limitExceeded("processes", { processes }) : this.budget.charge(sample));
    } catch (error) {
      this.enforce(new SkillcellError("sandbox_unavailable", `The jail could not be metered: ${messageOf(error)}.`));
    }
  }

  async #admit(args: ProxyRequest, method: string): Promise<Route | CannedResponse> {
    try {
      return await this.#supervisor.jailEffects.connect(args, method);
    } catch (error) {
      if (
        error instanceof SkillcellError &&
        error.code === "permission_denied" &&
        error.message !== this.refusal?.message
      ) {
        this.refusal = error;
        // What a permission would allow is listed after the call.
        if (!(error instanceof NotGranted)) this.#supervisor.log({ level: "warn", message: error.message });
      }
      throw error;
    }
  }
}
