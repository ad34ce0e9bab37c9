import { ALLOCATORS } from "../../contract/wasm.js";
import { decoder } from "./bytes.js";

/** A module's exported memory. Views are detached when the memory grows, so each access creates a new one. */
export class Memory {
  readonly #exports: WebAssembly.Exports;

  constructor(exports: WebAssembly.Exports) {
    this.#exports = exports;
  }

  get #buffer(): ArrayBuffer {
    return (this.#exports.memory as WebAssembly.Memory).buffer;
  }

  bytes(pointer: number, length: number): Uint8Array {
    const buffer = this.#buffer;
    if (pointer + length > buffer.byteLength) throw new WebAssembly.RuntimeError("a pointer is outside its memory");
    return new Uint8Array(buffer, pointer, length);
  }

  view(pointer: number, length: number): DataView {
    return new DataView(this.bytes(pointer, length).buffer, pointer, length);
  }

  text(pointer: number, length: number): string {
    return decoder.decode(this.bytes(pointer, length));
  }

  setU32(pointer: number, value: number): void {
    this.view(pointer, 4).setUint32(0, value, true);
  }

  setU64(pointer: number, value: number | bigint): void {
    this.view(pointer, 8).setBigUint64(0, BigInt(value), true);
  }

  /** The bytes from a pointer up to the first zero. */
  terminated(pointer: number): Uint8Array {
    const rest = this.bytes(pointer, Math.max(0, this.#buffer.byteLength - pointer));
    const length = rest.indexOf(0);
    if (length < 0) throw new WebAssembly.RuntimeError("its answer has no zero byte at its end");
    return rest.subarray(0, length);
  }

  /** Copies bytes and a terminating zero into memory from the module's allocator, and returns the pointer. */
  async place(bytes: Uint8Array): Promise<number> {
    const allocator = ALLOCATORS.map((name) => this.#exports[name]).find((each) => typeof each === "function");
    const pointer = (await WebAssembly.promising(allocator as WebAssembly.ExportValue)(bytes.length + 1)) >>> 0;
    const room = this.bytes(pointer, bytes.length + 1);
    room.set(bytes);
    room[bytes.length] = 0;
    return pointer;
  }
}
