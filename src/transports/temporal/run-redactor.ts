import { SkillcellError } from "../../contract/errors.js";
import type { CheckedWorkflow } from "../../durable/workflow-call.js";
import { Redactor } from "../../history/redactor.js";
import { seal, unseal } from "../../history/sealed.js";
import { withoutDenied } from "../../policy/coverage.js";
import { credentialsOf } from "../../policy/credentials.js";

/** Removes the nonce from placeholders, so that they look as they do in records. */
export function plainMarks<Value>(value: Value): Value {
  return JSON.parse(JSON.stringify(value).replace(/<hidden-[\da-f]{32}:/g, "<hidden:"));
}

/**
 * Keeps granted variables and secrets out of everything that goes to Temporal. The interpreter sees only placeholders
 * (marks), so no filter can re-encode a secret. A placeholder contains the run's nonce, so a page or a file cannot
 * forge one.
 */
export class RunRedactor {
  readonly #redactor = new Redactor();
  readonly #variables: string[];
  readonly #opening: string;
  readonly #nonce: RegExp;

  constructor(outermost: CheckedWorkflow, nonce: string) {
    const { approved, grant } = outermost.authority;
    const granted = withoutDenied(
      approved.flatMap(({ permissions }) => permissions.filter(({ kind }) => kind === "env")),
      grant.denials,
    );
    this.#variables = granted.flatMap(({ target }) => target ?? []);
    this.#opening = `<hidden-${nonce}:`;
    this.#nonce = new RegExp(nonce.replace(/\W/g, ""), "i");
    for (const name of this.#variables) this.#redactor.add(name, process.env[name]);
    for (const [name, value] of credentialsOf(outermost.setup.config)) this.#redactor.add(name, value);
  }

  hide<Value>(value: Value): Value {
    if (this.#redactor.isIdle) return value;
    const marked = seal(value, this.#redactor).replace(/<hidden:(?=\w)/g, () => this.#opening);
    return JSON.parse(marked.replaceAll("<hidden::", "<hidden:"));
  }

  /** Replaces placeholders with this process's values, but only for variables that the run's approval here covers. */
  reveal<Value>(value: Value): Value {
    const json = JSON.stringify(value);
    if (!this.#nonce.test(json)) return value;
    const sealed = json.replaceAll("<hidden:", "<hidden::").replaceAll(this.#opening, "<hidden:");
    if (this.#nonce.test(sealed) || /<hidden:(?!:|\w+(?::encoded)?>)/.test(sealed))
      throw new SkillcellError("invalid_input", "An expression changed the mark of a granted value in this input.", {
        hint: "On Temporal, expressions never see such a value. Pass it on whole, and let a skill change it.",
      });
    for (const [, name = ""] of sealed.matchAll(/<hidden:(\w+)/g)) {
      if (this.#variables.includes(name)) continue;
      throw new SkillcellError(
        "permission_denied",
        `This input holds the value of \`${name}\`, which is not granted here.`,
        {
          hint: "Such values never pass through Temporal. Let the skill read it, with an `env` or a `secret` permission.",
        },
      );
    }
    return unseal(sealed, this.#redactor);
  }
}
