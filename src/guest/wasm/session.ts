import type { Context } from "../../contract/context.js";
import type { Ask } from "../../contract/messages.js";
import type { WasmCall, WasmFailure, WasmSetup, WasmStop } from "../../contract/wasm.js";
import { decoder, encoder, GrowingBytes, strictDecoder } from "./bytes.js";
import { WasiFiles } from "./files.js";

const MAX_LINE = 16 * 1024;
const MAX_FAILURE_TEXT = 64 * 1024;
const NEWLINE = 10;

/** Unwinds the module once its session knows why it stops. */
class Stopped extends Error {}

/** One call, as a program sees it: its arguments, standard streams and files, and how it ends. */
export class Session {
  readonly setup: Pick<WasmSetup, "preopens">;
  readonly call: WasmCall;
  readonly context: Context;
  readonly files: WasiFiles;
  readonly input: Uint8Array;
  #inputRead = 0;
  #stdout = new GrowingBytes();
  readonly #line = new GrowingBytes();
  #tail = "";
  #stop: WasmStop | undefined;

  constructor(setup: Session["setup"], call: WasmCall, context: Context, ask: Ask) {
    this.setup = setup;
    this.call = call;
    this.context = context;
    this.files = new WasiFiles(ask, call.memoryLimit);
    this.input = encoder.encode(call.json);
  }

  readStdin(most: number): Uint8Array {
    const bytes = this.input.subarray(this.#inputRead, this.#inputRead + most);
    this.#inputRead += bytes.length;
    return bytes;
  }

  writeStdout(bytes: Uint8Array): void {
    if (this.#stdout.length + bytes.length > this.call.outputLimit) this.stop({ how: "output" });
    this.#stdout.write(bytes);
  }

  /** Replaces standard output with the value that the module returned. */
  answer(bytes: Uint8Array): void {
    this.#stdout = new GrowingBytes();
    this.writeStdout(bytes);
  }

  writeStderr(bytes: Uint8Array): void {
    for (let start = 0; start < bytes.length; ) {
      const end = bytes.indexOf(NEWLINE, start) + 1 || bytes.length;
      this.#line.write(bytes.subarray(start, end));
      if (bytes[end - 1] === NEWLINE || this.#line.length >= MAX_LINE) this.#logLine();
      start = end;
    }
  }

  /** Records why the module stops. The first reason wins, even if the module catches the exception from `stop`. */
  note(stop: WasmStop): void {
    this.#stop ??= stop;
  }

  stop(stop: WasmStop): never {
    this.note(stop);
    throw new Stopped();
  }

  /** Forgets a successful exit, which does not end a module that was only setting itself up. */
  resume(): boolean {
    if (this.#stop?.how !== "exit" || this.#stop.status !== 0) return false;
    this.#stop = undefined;
    return true;
  }

  /** Fails with the program's own description, which is a JSON object or a plain message. */
  fail(description: string): never {
    this.answer(encoder.encode(/^\s*\{/.test(description) ? description : JSON.stringify({ message: description })));
    this.stop({ how: "exit", status: 1 });
  }

  async finish(): Promise<string | WasmFailure> {
    if (this.#line.length > 0) this.#logLine();
    this.resume();
    if (!this.#stop) {
      await this.files.flush();
      try {
        return strictDecoder.decode(this.#stdout.bytes);
      } catch {
        this.note({ how: "not-text", message: "is not UTF-8" });
      }
    }
    // A failed call's writes are held for `runs apply`, so they must be whole. The failure matters more than an error here.
    await Promise.allSettled([this.files.flush()]);
    const room = Math.floor(this.call.outputLimit / 8);
    const stdout = this.#stdout.length <= room ? decoder.decode(this.#stdout.bytes) : "";
    return { ...(this.#stop as WasmStop), stdout, stderr: this.#tail.slice(-room) };
  }

  #logLine(): void {
    const text = decoder.decode(this.#line.bytes);
    this.#line.resize(0);
    this.#tail += text;
    if (this.#tail.length > 2 * MAX_FAILURE_TEXT) this.#tail = this.#tail.slice(-MAX_FAILURE_TEXT);
    this.context.log.warn(text.replace(/\r?\n$/, ""));
  }
}
