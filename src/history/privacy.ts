import type { Action } from "../contract/contract.js";
import type { Failure } from "../contract/errors.js";
import type { Sender } from "../contract/messages.js";
import type { RunDetails } from "../contract/record.js";
import type { Grant } from "../policy/grant.js";
import { looksRandom } from "./credential-names.js";
import { HIDDEN } from "./credential-patterns.js";
import { CredentialRedactor } from "./credentials.js";
import { RecentExchanges } from "./recent-exchanges.js";
import type { Redactor } from "./redactor.js";
import { hasSecretFields, hideSecretFields } from "./secret-fields.js";
import { isSecretRead, learnSecretFiles } from "./secret-files.js";

/** How much of a failed program's output its record keeps, from the end. */
const TAIL = 4000;
/** The search covers more than is stored, so that the cut cannot separate a credential from the name that identifies it. */
const SEARCHED_TAIL = 16 * TAIL;
/** How many generated words of a log are looked up in the responses that the call got. */
const MAX_LOGGED_WORDS = 32;

type Perform = (operation: string, args: Record<string, unknown>, sender?: Sender) => Promise<unknown>;

/** Decides what one call's record may hold. Nested calls share the credentials that they find, since they pass values on. */
export class Privacy {
  /** The contract of the call, once it is resolved. */
  action: Pick<Action, "input" | "output"> | undefined;
  /** The arguments of the requests that read a secret file. */
  secretReads: Set<object> | undefined;
  readonly #variables: Redactor;
  readonly #parent: Privacy | undefined;
  #credentials: CredentialRedactor | undefined;
  /** The input, until it has been searched for credentials. A call whose record holds no text skips that search. */
  #unscanned: unknown;
  /** How many of the credentials in granted variables the redactor has been given. */
  #learned = 0;
  #exchanges: RecentExchanges | undefined;

  constructor(variables: Redactor, parent: Privacy | undefined) {
    this.#variables = variables;
    this.#parent = parent;
  }

  get credentials(): CredentialRedactor {
    const credentials = this.#parent?.credentials ?? this.#credentials ?? new CredentialRedactor();
    this.#credentials = credentials;
    const granted = this.#variables.credentials;
    while (this.#learned < granted.length) credentials.add(granted[this.#learned++] as string);
    if (this.#unscanned !== undefined) credentials.scan(this.#variables.value(this.#unscanned));
    this.#unscanned = undefined;
    return credentials;
  }

  /** Hides a granted variable. */
  addVariable(name: string, value: string | undefined): void {
    this.#variables.add(name, value);
  }

  /** Returns the input without its secret fields, for hashing and storing. */
  noteInput(input: unknown): unknown {
    const shown = this.withoutSecretFields("input", input);
    this.#unscanned = shown;
    return shown;
  }

  /** The input or the output, less the fields that its schema marks as secret. */
  withoutSecretFields(side: "input" | "output", value: unknown): unknown {
    const schema = this.action?.[side];
    return hasSecretFields(schema) ? hideSecretFields(schema, value, this.credentials.add) : value;
  }

  /** Learns the content of the secret files that a grant opens. It returns a promise only if there is work to wait for. */
  learnSecretFiles(grant: Grant, isJailed: boolean): Promise<unknown> | undefined {
    return learnSecretFiles(grant, isJailed, () => this.credentials);
  }

  /**
   * Wraps the function that performs a call's effects, to learn the credentials that it sends and the secret files that
   * it reads.
   */
  watching(perform: Perform, grant: Grant): Perform {
    return (operation, args, sender) => {
      if (operation === "fetch") this.scan([args.url, args.headers]);
      const answer = perform(operation, args, sender);
      this.#exchanges ??= new RecentExchanges();
      this.#exchanges.watch(operation, args, answer);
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

  /** Remembers the credentials in a value, so that they are hidden wherever else they appear. */
  readonly scan = (value: unknown): void => this.credentials.scan(this.#variables.value(value));

  /** A copy with marks in place of granted variables, secrets and credentials. */
  readonly hide = <Value>(value: Value): Value => this.credentials.hide(this.#variables.value(value));

  /** Redacts an error for its caller. Other `details` are the skill's data, which the caller may need unchanged. */
  forResult(failure: Failure): Failure {
    this.#exchanges?.scan(this.scan);
    const { message, hint, details, ...rest } = this.#variables.clipped(failure);
    const { credentials } = this;
    const stack = typeof details.stack === "string" && { stack: credentials.hide(details.stack) };
    // Another machine may record this error, and does not know the secret files that the program could read.
    const streams = ["stdout", "stderr"].flatMap((name) => {
      const text = details[name];
      return typeof text === "string" ? [[name, credentials.hideKnown(text)]] : [];
    });
    return {
      ...rest,
      message: credentials.hideClipped(message),
      hint: credentials.hide(hint),
      details: { ...details, ...stack, ...Object.fromEntries(streams) },
    };
  }

  /**
   * Redacts a call's logs, effects and error for its record. A program's standard output is stored only if
   * `keepsOutput` is set.
   */
  forRecord(said: Partial<RunDetails>, failure: Failure | undefined, keepsOutput: boolean): Partial<RunDetails> {
    if (this.credentials.isOverloaded) {
      const message = "The error is not kept, since the call could read more secrets than can be hidden.";
      const effects = said.effects?.map(({ type, startMs, durationMs }) => ({
        type,
        target: HIDDEN,
        startMs,
        durationMs,
      }));
      const { changes, held, direct } = said;
      return { effects, changes, held, direct, error: failure && { ...failure, message, hint: "", details: {} } };
    }
    if (said.logs && this.#exchanges) {
      const words = (JSON.stringify(said.logs).match(/[\w-]{16,}/g) ?? [])
        .filter(looksRandom)
        .slice(0, MAX_LOGGED_WORDS);
      if (words.length > 0) this.#exchanges.scanHolding(words, this.scan);
    }
    const { stdout, stderr, ...details } = failure?.details ?? {};
    const tails = { stdout: keepsOutput ? this.#tail(stdout) : undefined, stderr: this.#tail(stderr) };
    return this.hide({ ...said, error: failure && { ...failure, details: { ...details, ...tails } } });
  }

  #tail(output: unknown): unknown {
    if (typeof output !== "string") return output;
    const text = this.credentials.hideClipped(output.slice(-SEARCHED_TAIL));
    return text.length > TAIL ? `…${text.slice(-TAIL).toWellFormed()}` : text;
  }
}
