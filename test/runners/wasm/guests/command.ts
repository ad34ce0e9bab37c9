// AssemblyScript. Files go through WASI, and HTTP through Skillcell's own import.
import * as wasi from "@assemblyscript/wasi-shim/assembly/bindings/wasi_snapshot_preview1";
import { JSON } from "json-as";
import { readInput } from "../../../../templates/wasm/assembly/stdin";
import { addressOf, hoard, Input, spin } from "./acts";

@external("skillcell", "http_request")
declare function httpRequest(pointer: usize, length: usize): usize;

@json
class Request {
  url: string = "";
}

@json
class Response {
  body: string = "";
}

@json
class Answer {
  ok: bool = false;
  value: Response | null = null;
}

const WORKSPACE = 3;
const scratch = memory.data(128, 8);

export function alloc(length: usize): usize {
  return heap.alloc(length);
}

function check(errno: wasi.errno): void {
  if (errno === 0) return;
  console.error(wasi.errnoToString(errno));
  process.exit(1);
}

function open(path: string, how: wasi.oflags, rights: wasi.rights): wasi.fd {
  const name = String.UTF8.encode(path);
  check(wasi.path_open(WORKSPACE, wasi.lookupflags.SYMLINK_FOLLOW, addressOf(name), name.byteLength, how, rights, 0, 0, scratch));
  return load<u32>(scratch);
}

function vectorOf(bytes: ArrayBuffer): usize {
  store<usize>(scratch, addressOf(bytes));
  store<usize>(scratch, bytes.byteLength, 4);
  return scratch;
}

function read(path: string): string {
  const fd = open(path, 0, wasi.rights.FD_READ);
  const bytes = new ArrayBuffer(4096);
  check(wasi.fd_read(fd, vectorOf(bytes), 1, scratch + 8));
  return String.UTF8.decodeUnsafe(addressOf(bytes), load<u32>(scratch + 8));
}

function write(path: string, value: string): void {
  const fd = open(path, wasi.oflags.CREAT | wasi.oflags.TRUNC, wasi.rights.FD_WRITE);
  check(wasi.fd_write(fd, vectorOf(String.UTF8.encode(value)), 1, scratch + 8));
  check(wasi.fd_close(fd));
}

function fetch(url: string): string {
  const request = String.UTF8.encode(JSON.stringify<Request>({ url }));
  const pointer = httpRequest(addressOf(request), request.byteLength);
  const answer = JSON.parse<Answer>(String.UTF8.decodeUnsafe(pointer, 1 << 16, true));
  if (!answer.ok) process.exit(1);
  return answer.value!.body;
}

function sleepForAnHour(): void {
  memory.fill(scratch, 0, 48);
  store<u64>(scratch, 3_600_000_000_000, 24);
  check(wasi.poll_oneoff(scratch, scratch + 48, 1, scratch + 80));
}

function act(input: Input): string {
  if (input.act === "read") return read(input.path);
  if (input.act === "fetch") return fetch(input.url);
  if (input.act === "flood") return "x".repeat(1 << 20);
  if (input.act === "spin") spin();
  if (input.act === "hoard") hoard();
  if (input.act === "hang") sleepForAnHour();
  if (input.act.startsWith("write")) write(input.path, input.value);
  if (input.act === "write-then-fail") process.exit(1);
  return input.value;
}

process.stdout.write(JSON.stringify(act(JSON.parse<Input>(readInput()))));
