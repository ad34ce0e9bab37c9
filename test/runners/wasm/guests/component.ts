// AssemblyScript. The core of a component whose world is in component.wit.
import { JSON } from "json-as";
import { addressOf, hoard, Input, spin } from "./acts";
import * as wasi from "./component-imports";

const CREATE_AND_TRUNCATE = 9;
const READ = 1;
const WRITE = 2;
const POST = 2;
const out = memory.data(64, 8);

export function cabi_realloc(old: usize, oldSize: usize, _align: usize, size: usize): usize {
  const room = heap.alloc(size);
  memory.copy(room, old, min(oldSize, size));
  return room;
}

/** The value of the `result` at an address. An error traps. */
function unwrap(at: usize = out): i32 {
  if (load<u8>(at) !== 0) unreachable();
  return load<i32>(at + 4);
}

function readAll(stream: i32): string {
  let text = "";
  for (wasi.read(stream, 4096, out); load<u8>(out) === 0; wasi.read(stream, 4096, out))
    text += String.UTF8.decodeUnsafe(load<usize>(out + 4), load<usize>(out + 8));
  return text;
}

function writeAll(stream: i32, text: string): void {
  const bytes = String.UTF8.encode(text);
  wasi.write(stream, addressOf(bytes), bytes.byteLength, out);
  unwrap();
}

function open(path: string, how: i32, mode: i32): i32 {
  const name = String.UTF8.encode(path);
  wasi.directories(out);
  wasi.openAt(load<i32>(load<usize>(out)), 1, addressOf(name), name.byteLength, how, mode, out);
  return unwrap();
}

function readFile(path: string): string {
  wasi.reader(open(path, 0, READ), 0, out);
  return readAll(unwrap());
}

function writeFile(path: string, text: string): void {
  wasi.writer(open(path, CREATE_AND_TRUNCATE, WRITE), 0, out);
  writeAll(unwrap(), text);
}

function requestFor(url: string): i32 {
  const rest = url.slice("http://".length);
  const slash = `${rest}/`.indexOf("/");
  const authority = String.UTF8.encode(rest.slice(0, slash));
  const path = String.UTF8.encode(rest.slice(slash));
  const request = wasi.newRequest(wasi.newFields());
  wasi.setScheme(request, 1, 0, 0, 0);
  wasi.setAuthority(request, 1, addressOf(authority), authority.byteLength);
  wasi.setPath(request, 1, addressOf(path), path.byteLength);
  return request;
}

function post(request: i32, text: string): void {
  wasi.setMethod(request, POST, 0, 0);
  wasi.requestBody(request, out);
  const body = unwrap();
  wasi.bodyWriter(body, out);
  writeAll(unwrap(), text);
  wasi.finishBody(body, 0, 0, out);
}

/** Posts `text`, if there is any. As `wasi:http` has it, a redirect is the component's to follow. */
function fetch(url: string, text: string): string {
  const request = requestFor(url);
  if (text !== "") post(request, text);
  wasi.handle(request, 0, 0, out);
  const future = unwrap();
  wasi.block(wasi.subscribe(future));
  wasi.response(future, out);
  const response = unwrap(out + 8);
  const name = String.UTF8.encode("location");
  wasi.field(wasi.headers(response), addressOf(name), name.byteLength, out);
  const first = load<usize>(out);
  if (load<i32>(out + 4) > 0) return fetch(String.UTF8.decodeUnsafe(load<usize>(first), load<usize>(first + 4)), "");
  wasi.consume(response, out);
  wasi.bodyReader(unwrap(), out);
  return readAll(unwrap());
}

function act(input: Input): string {
  if (input.act === "read") return readFile(input.path);
  if (input.act === "fetch") return fetch(input.url, input.value);
  if (input.act === "flood") return "x".repeat(1 << 20);
  if (input.act === "spin") spin();
  if (input.act === "hoard") hoard();
  if (input.act === "hang") wasi.block(wasi.after(3_600_000_000_000));
  if (input.act.startsWith("write")) writeFile(input.path, input.value);
  return input.value;
}

export function execute(pointer: usize, length: usize): usize {
  const input = JSON.parse<Input>(String.UTF8.decodeUnsafe(pointer, length));
  const value = act(input);
  const fails = input.act.endsWith("fail");
  const text = String.UTF8.encode(fails ? value : JSON.stringify(value));
  store<u8>(out, fails ? 1 : 0);
  store<usize>(out + 4, addressOf(text));
  store<i32>(out + 8, text.byteLength);
  return out;
}
