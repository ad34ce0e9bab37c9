import { GrowingBytes } from "../bytes.js";
import { type Fields, TOKEN } from "./http-fields.js";
import { ResultError } from "./poll.js";
import { OutputStream } from "./streams.js";

/** A method or a scheme: a known one, or `other` with its text. */
interface Named {
  tag: string;
  val?: string;
}

function checked<Value>(value: Value, text: string | undefined, form: RegExp): Value {
  if (text !== undefined && !form.test(text)) throw new ResultError();
  return value;
}

/** The host takes a request whole, so a body is gathered until it is finished. */
export class OutgoingBody {
  readonly #bytes = new GrowingBytes();
  readonly #finished = Promise.withResolvers<Uint8Array | undefined>();
  #isTaken = false;

  static finish(body: OutgoingBody, trailers: Fields | undefined): void {
    if (trailers?.entries().length) {
      body[Symbol.dispose]();
      throw new ResultError({ tag: "internal-error", val: "Trailers cannot be sent." });
    }
    body.#finished.resolve(body.#bytes.bytes);
  }

  /** Resolves to `undefined` if the body was dropped unfinished. */
  get whole(): Promise<Uint8Array | undefined> {
    return this.#finished.promise;
  }

  [Symbol.dispose](): void {
    this.#finished.resolve(undefined);
  }

  write(): OutputStream {
    if (this.#isTaken) throw new ResultError();
    this.#isTaken = true;
    return new OutputStream((bytes) => this.#bytes.write(bytes));
  }
}

export class OutgoingRequest {
  takenBody: OutgoingBody | undefined;
  readonly #headers: Fields;
  #method: Named = { tag: "get" };
  #scheme: Named | undefined;
  #authority: string | undefined;
  #path: string | undefined;

  constructor(headers: Fields) {
    this.#headers = headers;
  }

  body(): OutgoingBody {
    if (this.takenBody) throw new ResultError();
    this.takenBody = new OutgoingBody();
    return this.takenBody;
  }

  headers = (): Fields => this.#headers.frozen();
  method = (): Named => this.#method;
  scheme = (): Named | undefined => this.#scheme;
  authority = (): string | undefined => this.#authority;
  pathWithQuery = (): string | undefined => this.#path;

  setMethod(method: Named): void {
    this.#method = checked(method, method.val, TOKEN);
  }

  setScheme(scheme: Named | undefined): void {
    this.#scheme = checked(scheme, scheme?.val, /^[a-z][a-z\d+.-]*$/i);
  }

  setAuthority(authority: string | undefined): void {
    this.#authority = checked(authority, authority, /^[^\s/\\?#]+$/);
  }

  setPathWithQuery(path: string | undefined): void {
    this.#path = checked(path, path, /^(?:[/?]\S*)?$/);
  }
}

/** Durations in nanoseconds. */
export class RequestOptions {
  #connect: bigint | undefined;
  #firstByte: bigint | undefined;
  #betweenBytes: bigint | undefined;

  connectTimeout = (): bigint | undefined => this.#connect;
  firstByteTimeout = (): bigint | undefined => this.#firstByte;
  betweenBytesTimeout = (): bigint | undefined => this.#betweenBytes;

  setConnectTimeout(duration: bigint | undefined): void {
    this.#connect = duration;
  }

  setFirstByteTimeout(duration: bigint | undefined): void {
    this.#firstByte = duration;
  }

  setBetweenBytesTimeout(duration: bigint | undefined): void {
    this.#betweenBytes = duration;
  }
}
