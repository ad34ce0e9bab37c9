import { toJson } from "../contract/json.js";
import { BUNDLE_NAME, type CallMessage, type GuestFault, type Loader } from "../contract/messages.js";
import { Call } from "./call.js";
import { openRead, receiveBlocking, send } from "./channel.js";
import { ask, context } from "./context.js";
import { faultOf, outputFault } from "./faults.js";
import { Reader } from "./readings.js";

type Exports = Record<string, unknown> | undefined;
type Execute = (input: unknown, given: typeof context) => unknown;

/** What differs between a cell and Node in a jail. */
export interface Engine {
  /** Where to import a first call's `code` from. */
  urlOf(code: string): string;
  /** Clears away what a call left running. */
  cleanUp?(): void;
  /** Does the work once the promises that are ready have run, and the rejections that nobody handles have been told. */
  nextTurn(work: () => void): void;
}

let engine: Engine;
let bundleUrl = "";
let execute: Execute | undefined;
let isSpent = (): boolean => false;

function findExecute(loaded: Exports, action: string | undefined): Execute | undefined {
  const commonJs = loaded?.default as Exports;
  const names =
    action === undefined ? [] : [action, action.replace(/[-_](.)/g, (_all, letter: string) => letter.toUpperCase())];
  const exported = (name: string) =>
    [loaded, commonJs].map((holder) => holder && Object.hasOwn(holder, name) && holder[name]);
  const candidates = [...[...names, "execute"].flatMap(exported), commonJs, commonJs?.default];
  return candidates.find((candidate) => typeof candidate === "function") as Execute | undefined;
}

function fail(call: Call | undefined, fault: GuestFault, spent: boolean): void {
  const named = "stack" in fault ? { ...fault, stack: fault.stack?.replaceAll(bundleUrl, BUNDLE_NAME) } : fault;
  call?.end({ fault: named }, spent);
}

/** For an error that no `await` of the skill's saw. */
export function failUncaught(thrown: unknown): void {
  fail(Call.current, faultOf(thrown), true);
}

async function serve(call: Call): Promise<void> {
  const { code, setup, action, input, outputLimit, playback } = call.message;
  const reader = new Reader(call.message.call, playback);
  if (!playback?.wasWarm) Reader.current = reader;
  let result: unknown;
  try {
    if (code !== undefined) {
      bundleUrl = engine.urlOf(code);
      const loaded: Exports = await import(bundleUrl);
      if (setup === undefined) execute = findExecute(loaded, action);
      else ({ execute, isSpent } = await (loaded as { load: Loader<unknown, unknown> }).load(setup, ask));
    }
    if (!execute) return fail(call, { cause: "no-export" }, true);
    Reader.current = reader;
    result = await execute(input, context);
  } catch (thrown) {
    return fail(call, faultOf(thrown), !execute);
  }
  try {
    call.end({ output: toJson(result, { depth: 128, size: outputLimit }).value }, isSpent());
  } catch (error) {
    fail(call, outputFault(error), false);
  }
}

function awaitCall(): void {
  let message = receiveBlocking();
  while (message.type !== "call") message = receiveBlocking();
  serve(new Call(message as CallMessage, afterCall));
}

/** One turn lets what the call left behind fall away before the next one starts. */
function afterCall(): void {
  const rest = () => {
    engine.cleanUp?.();
    awaitCall();
  };
  engine.cleanUp?.();
  const read = openRead();
  if (read) read.then(() => engine.nextTurn(rest));
  else engine.nextTurn(rest);
}

/** Serves one call after another, until the host closes the pipe. */
export function serveCalls(given: Engine): void {
  engine = given;
  Error.stackTraceLimit = 24;
  send({ type: "ready" });
  awaitCall();
}
