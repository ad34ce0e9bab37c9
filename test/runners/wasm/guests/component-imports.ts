// AssemblyScript. The functions of component.wit, in the canonical ABI: a compound result is written to `out`.
@external("wasi:clocks/monotonic-clock@0.2.0", "subscribe-duration")
export declare function after(ns: u64): i32;
@external("wasi:io/poll@0.2.0", "[method]pollable.block")
export declare function block(pollable: i32): void;
@external("wasi:io/streams@0.2.0", "[method]input-stream.blocking-read")
export declare function read(stream: i32, most: u64, out: usize): void;
@external("wasi:io/streams@0.2.0", "[method]output-stream.blocking-write-and-flush")
export declare function write(stream: i32, at: usize, size: i32, out: usize): void;
@external("wasi:filesystem/preopens@0.2.0", "get-directories")
export declare function directories(out: usize): void;
@external("wasi:filesystem/types@0.2.0", "[method]descriptor.open-at")
export declare function openAt(folder: i32, lookup: i32, at: usize, size: i32, how: i32, mode: i32, out: usize): void;
@external("wasi:filesystem/types@0.2.0", "[method]descriptor.read-via-stream")
export declare function reader(file: i32, offset: u64, out: usize): void;
@external("wasi:filesystem/types@0.2.0", "[method]descriptor.write-via-stream")
export declare function writer(file: i32, offset: u64, out: usize): void;
@external("wasi:http/types@0.2.0", "[constructor]fields")
export declare function newFields(): i32;
@external("wasi:http/types@0.2.0", "[method]fields.get")
export declare function field(fields: i32, at: usize, size: i32, out: usize): void;
@external("wasi:http/types@0.2.0", "[constructor]outgoing-request")
export declare function newRequest(fields: i32): i32;
@external("wasi:http/types@0.2.0", "[method]outgoing-request.set-method")
export declare function setMethod(request: i32, method: i32, at: usize, size: i32): i32;
@external("wasi:http/types@0.2.0", "[method]outgoing-request.set-scheme")
export declare function setScheme(request: i32, isSome: i32, scheme: i32, at: usize, size: i32): i32;
@external("wasi:http/types@0.2.0", "[method]outgoing-request.set-authority")
export declare function setAuthority(request: i32, isSome: i32, at: usize, size: i32): i32;
@external("wasi:http/types@0.2.0", "[method]outgoing-request.set-path-with-query")
export declare function setPath(request: i32, isSome: i32, at: usize, size: i32): i32;
@external("wasi:http/types@0.2.0", "[method]outgoing-request.body")
export declare function requestBody(request: i32, out: usize): void;
@external("wasi:http/types@0.2.0", "[method]outgoing-body.write")
export declare function bodyWriter(body: i32, out: usize): void;
@external("wasi:http/types@0.2.0", "[static]outgoing-body.finish")
export declare function finishBody(body: i32, isSome: i32, trailers: i32, out: usize): void;
@external("wasi:http/outgoing-handler@0.2.0", "handle")
export declare function handle(request: i32, isSome: i32, options: i32, out: usize): void;
@external("wasi:http/types@0.2.0", "[method]future-incoming-response.subscribe")
export declare function subscribe(future: i32): i32;
@external("wasi:http/types@0.2.0", "[method]future-incoming-response.get")
export declare function response(future: i32, out: usize): void;
@external("wasi:http/types@0.2.0", "[method]incoming-response.headers")
export declare function headers(response: i32): i32;
@external("wasi:http/types@0.2.0", "[method]incoming-response.consume")
export declare function consume(response: i32, out: usize): void;
@external("wasi:http/types@0.2.0", "[method]incoming-body.stream")
export declare function bodyReader(body: i32, out: usize): void;
