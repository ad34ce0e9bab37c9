import { limitExceeded } from "../../contract/limits.js";
import type { EffectScope } from "../operation.js";

/** Enforces `limits.requests`. */
export class RequestCount {
  readonly #scope: EffectScope;
  #made = 0;

  constructor(scope: EffectScope) {
    this.#scope = scope;
  }

  add(): void {
    const { limits } = this.#scope;
    if (++this.#made > (limits.requests ?? Number.POSITIVE_INFINITY)) throw limitExceeded("requests", limits);
    this.#scope.traffic.requests++;
  }
}
