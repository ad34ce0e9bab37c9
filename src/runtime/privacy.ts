import type { Action } from "../contract/contract.js";
import type { Failure } from "../contract/errors.js";
import { CredentialRedactor } from "../history/credentials.js";
import type { Redactor } from "../history/redactor.js";
import { hasSecretFields, hideSecretFields } from "../history/secret-fields.js";
import { isSecretRead, learnSecretFiles } from "../history/secret-files.js";
import type { Grant } from "../policy/grant.js";
import type { Execution } from "../runners/runner.js";

/** How much of a failed program's output its record keeps, from the end. */
const TAIL = 4000;
/** Credentials are looked for in more than is kept, so that the cut does not part one from its name. */
const SEARCHED_TAIL = 16 * TAIL;

/** Decides what one call's record may hold. The calls of one tree share what they learn, since they pass values on. */
export class Privacy {
  /** The contract of the call, once it is resolved. */
  action: Pick<Action, "input" | "output"> | undefined;
  /** The arguments of the requests that read a secret file. */
  secretReads: Set<object> | undefined;
  readonly #variables: Redactor;
  readonly #parent: Privacy | undefined;
  #credentials: CredentialRedactor | undefined;
  /** The input, until it has been searched. A call that leaves no text in its record never pays for that. */
  #unscanned: unknown;

  constructor(variables: Redactor, parent: Privacy | undefined) {
    this.#variables = variables;
    this.#parent = parent;
  }

  get credentials(): CredentialRedactor {
    const credentials = this.#parent?.credentials ?? this.#credentials ?? new CredentialRedactor();
    this.#credentials = credentials;
    if (this.#unscanned !== undefined) credentials.scan(this.#variables.value(this.#unscanned));
    this.#unscanned = undefined;
    return credentials;
  }

  get isOverloaded(): boolean {
    return this.#credentials?.isOverloaded === true;
  }

  noteInput(input: unknown): void {
    this.#unscanned = input;
    this.withoutSecretFields("input", input);
  }

  /** The input or the output, less the fields that its schema marks as secret. */
  withoutSecretFields(side: "input" | "output", value: unknown): unknown {
    const schema = this.action?.[side];
    return hasSecretFields(schema) ? hideSecretFields(schema, value, this.credentials.add) : value;
  }

  /** Call this before the skill starts. It gives a promise only where the grant opens secret files. */
  learnSecretFiles(grant: Grant, isJailed: boolean): Promise<void> | undefined {
    return learnSecretFiles(grant, isJailed, () => this.credentials);
  }

  /** Wraps a call's way to the host, to learn the credentials that it sends and the secret files that it reads. */
  watching(perform: Execution["perform"], grant: Grant): Execution["perform"] {
    return (operation, args, ...more) => {
      if (operation === "fetch") this.credentials.scan(this.#variables.value([args.url, args.headers]));
      const answer = perform(operation, args, ...more);
      const isRead = operation === "fs.readFile" || operation === "fs.readChunk";
      if (!isRead || typeof args.path !== "string" || !isSecretRead(grant, args.path)) return answer;
      return answer.then((content) => {
        this.secretReads = (this.secretReads ?? new Set()).add(args);
        const isBase64 = args.encoding === "base64";
        this.credentials.addFile(isBase64 ? Buffer.from(content as string, "base64") : (content as string));
        return content;
      });
    };
  }

  /** A copy with marks in place of granted variables, secrets and credentials. */
  readonly hide = <Value>(value: Value): Value => this.credentials.hide(this.#variables.value(value));

  /** An error as its caller gets it. The rest of `details` is the skill's data, which the caller may need as it is. */
  forResult(failure: Failure): Failure {
    const { message, hint, details, ...rest } = this.#variables.clipped(failure);
    const { credentials } = this;
    const stack = typeof details.stack === "string" && { stack: credentials.hide(details.stack) };
    return {
      ...rest,
      message: credentials.hideClipped(message),
      hint: credentials.hide(hint),
      details: { ...details, ...stack },
    };
  }

  /** An error as its record keeps it. A program's standard output is its output, so it is kept only where that is. */
  forRecord({ details: { stdout, stderr, ...details }, ...failure }: Failure, keepsOutput: boolean): Failure {
    return {
      ...failure,
      details: { ...details, stdout: keepsOutput ? this.#tail(stdout) : undefined, stderr: this.#tail(stderr) },
    };
  }

  #tail(output: unknown): unknown {
    if (typeof output !== "string") return output;
    const text = this.credentials.hideClipped(output.slice(-SEARCHED_TAIL));
    return text.length > TAIL ? `…${text.slice(-TAIL).toWellFormed()}` : text;
  }
}
