import { toJson } from "../contract/json.js";
import { BUNDLE_NAME, type CallMessage, type GuestError, type Loader } from "../contract/messages.js";
import { GuestCall } from "./call.js";
import { openRead, receiveBlocking, send } from "./channel.js";
import { ask, context, log } from "./context.js";
import { outputError, toGuestError } from "./errors.js";
import { CallReadings } from "./readings.js";
import { describeRequest, notAwaited, watchForEach, watchRaces } from "./unawaited.js";

type Exports = Record<string, unknown> | undefined;
type Execute = (input: unknown, given: typeof context) => unknown;

/** What differs between a cell and Node in a jail. */
interface JsEngine {
  /** Returns the URL from which to import the `code` of the first call. */
  urlOf(code: string): string;
  /** Clears away what a call left running. */
  cleanUp?(): void;
  /** Runs `work` after the ready promises have run and unhandled rejections have been reported. */
  afterPromises(work: () => void): void;
  /** Runs `work` on a timer that does not count as the skill's. */
  later(work: () => void, ms: number): void;
  /** Runs `work` when the engine is ready for another call. `isSettled` means that the ready promises have just run. */
  betweenCalls(work: () => void, isSettled: boolean): void;
  /** Runs a skill's function so that `owner` returns its call, also in every promise that the function creates. */
  runAs(call: GuestCall, work: () => unknown): unknown;
  owner(): GuestCall | undefined;
  /**
   * Reports what a call left running outside the host: work that it should have awaited, and whether any code could run
   * later.
   */
  leftovers?(): { work: string[]; mayWake: boolean };
}

let engine: JsEngine;
let bundleUrl = "";
let execute: Execute | undefined;
let isModule = false;
let isSettled = false;
let isSpent = (): boolean => false;
const mayWake = (): boolean => engine.leftovers?.().mayWake === true;

function findExecute(loaded: Exports, action: string | undefined): Execute | undefined {
  const commonJs = loaded?.default as Exports;
  const names =
    action === undefined ? [] : [action, action.replace(/[-_](.)/g, (_all, letter: string) => letter.toUpperCase())];
  const exported = (name: string) =>
    [loaded, commonJs].map((holder) => holder && Object.hasOwn(holder, name) && holder[name]);
  const candidates = [...[...names, "execute"].flatMap(exported), commonJs, commonJs?.default];
  return candidates.find((candidate) => typeof candidate === "function") as Execute | undefined;
}

function fail(call: GuestCall | undefined, fault: GuestError, spent: boolean): void {
  const named = "stack" in fault ? { ...fault, stack: fault.stack?.replaceAll(bundleUrl, BUNDLE_NAME) } : fault;
  call?.end({ fault: named }, spent);
}

/** Fails the current call with an uncaught error. An error from an earlier call's leftover work is only logged. */
export function failUncaught(thrown: unknown): void {
  // A timer that throws after the skill has returned is a deadline that was met.
  if (GuestCall.current?.onLateEvent) return;
  if ((engine.owner() ?? GuestCall.current) === GuestCall.current) fail(GuestCall.current, toGuestError(thrown), true);
  else log("warn", "Work that an earlier call did not await has failed.");
}

/** Waits for the short timers that a skill left, until one of them makes a request or the time is up. */
function linger(call: GuestCall, output: unknown): void {
  call.onLateEvent = () => engine.afterPromises(() => succeed(call, output));
  const timeIsUp = () => {
    call.shortTimers = undefined;
    call.onLateEvent?.();
  };
  engine.later(timeIsUp, call.message.lingerMs ?? 0);
}

function succeed(call: GuestCall, output: unknown): void {
  // An unhandled rejection may have ended the call meanwhile.
  if (GuestCall.current !== call) return;
  // A WebAssembly module has no promises to await, and may drop a request.
  const open = isModule ? [] : [...call.awaiting.values()];
  const left = engine.leftovers?.();
  const unawaited = [...open.map(({ operation, args }) => describeRequest(operation, args)), ...(left?.work ?? [])];
  if (unawaited.length === 0 && call.openCallbacks > 0) unawaited.push("an async callback of `forEach`");
  if (unawaited.length > 0) fail(call, notAwaited(unawaited, open[0]?.error.stack), true);
  else if (isModule || !call.shortTimers?.size) {
    isSettled = true;
    call.end({ output }, left?.mayWake || isSpent());
  } else if (!call.onLateEvent) linger(call, output);
}

async function serve(call: GuestCall): Promise<void> {
  const { code, setup, action, input, outputLimit, playback } = call.message;
  const reader = new CallReadings(call.message.call, playback);
  if (!playback?.wasWarm) CallReadings.current = reader;
  let result: unknown;
  try {
    if (code !== undefined) {
      bundleUrl = engine.urlOf(code);
      const loaded: Exports = await import(bundleUrl);
      isModule = setup !== undefined;
      if (setup === undefined) execute = findExecute(loaded, action);
      else ({ execute, isSpent } = await (loaded as { load: Loader<unknown, unknown> }).load(setup, ask));
    }
    if (!execute) return fail(call, { cause: "no-export" }, true);
    CallReadings.current = reader;
    result = await engine.runAs(call, () => execute?.(input, context));
  } catch (thrown) {
    return fail(call, toGuestError(thrown), !execute || mayWake());
  }
  try {
    const output = toJson(result, { depth: 128, size: outputLimit }).value;
    // A promise that the skill did not await may be about to reject or make a request, which must count toward this
    // call.
    engine.afterPromises(() => succeed(call, output));
  } catch (error) {
    fail(call, outputError(error), mayWake());
  }
}

function awaitCall(): void {
  let message = receiveBlocking();
  while (message.type !== "call") message = receiveBlocking();
  serve(new GuestCall(message as CallMessage, afterCall));
}

/** Lets the finished call's pending callbacks run before the next call starts. */
function afterCall(): void {
  const wasSettled = isSettled;
  isSettled = false;
  const rest = () => {
    engine.cleanUp?.();
    awaitCall();
  };
  engine.cleanUp?.();
  const read = openRead();
  if (read) read.then(() => engine.betweenCalls(rest, false));
  else engine.betweenCalls(rest, wasSettled);
}

/** Serves one call after another, until the host closes the pipe. */
export function serveCalls(given: JsEngine): void {
  engine = given;
  GuestCall.afterPromises = given.afterPromises;
  watchRaces();
  watchForEach();
  Error.stackTraceLimit = 24;
  send({ type: "ready" });
  awaitCall();
}
