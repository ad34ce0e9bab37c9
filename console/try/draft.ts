import { messageOf } from "../../src/contract/errors.js";
import { parseExactJson } from "../../src/contract/exact-json.js";
import { isRecord } from "../../src/contract/json.js";
import { typedValue } from "../../src/contract/typed-values.js";

/*
 * The form keeps what was typed as a `Draft`, and never rewrites it. `form-model.ts` reads a draft against the current
 * schema, and gives one tree of controls. `schema-form.tsx` draws that tree, and the input is that tree's value, so what
 * is shown is what is sent. A draft names no schema, so it survives an edit of the skill.
 */

/** What a person has entered for one value. */
export interface Draft {
  /** Typed into a text or number box. */
  text?: string;
  /** Chosen for a path field, in place of a text. */
  file?: File;
  /** Typed into a JSON box. */
  json?: string;
  /** Picked from a list, or taken from the JSON view. */
  value?: unknown;
  fields?: Record<string, Draft>;
  /** The fields that came from the JSON view. They are shown and sent even if the schema does not name them. */
  written?: string[];
  /** A row keeps its key when another row is removed. */
  rows?: { key: number; draft: Draft }[];
  /** The picked branch of a union, and what was entered for it. */
  union?: { branch: number; draft: Draft };
}

/** A text's meaning. With a `problem`, the form cannot be sent. */
export interface Reading {
  value?: unknown;
  problem?: string;
}

let lastKey = 0;
export const newRow = (draft: Draft = {}) => ({ key: ++lastKey, draft });

export function draftOf(value: unknown): Draft {
  if (Array.isArray(value)) return { value, rows: value.map((each) => newRow(draftOf(each))) };
  if (!isRecord(value)) return { value };
  const fields = Object.entries(value).map(([name, each]) => [name, draftOf(each)]);
  return { value, fields: Object.fromEntries(fields), written: Object.keys(value) };
}

export const written = (value: unknown): string => JSON.stringify(value, undefined, 2) ?? "";

/** `JSON.stringify` would send `Infinity` as `null`. */
function isFiniteThroughout(value: unknown): boolean {
  if (typeof value === "number") return Number.isFinite(value);
  return !(value instanceof Object) || Object.values(value).every(isFiniteThroughout);
}

function finite(value: unknown): Reading {
  return isFiniteThroughout(value) ? { value } : { problem: "This holds a number that is too large for JSON." };
}

/** Reads a number as the command line does. Other text stays text, so that the server reports it with the other problems. */
export function readNumber(name: string, text: string): Reading {
  if (text.trim() === "") return {};
  try {
    return finite(typedValue(name, text, { types: ["number"] }));
  } catch (error) {
    return { problem: messageOf(error) };
  }
}

export function readJson(text: string): Reading & { isInexact?: boolean } {
  if (text.trim() === "") return {};
  try {
    return finite(parseExactJson(text.trim()));
  } catch (error) {
    const isInexact = error instanceof RangeError;
    return { isInexact, problem: isInexact ? `${messageOf(error)}.` : `This is not JSON: ${messageOf(error)}` };
  }
}

function typeNamesOf(value: unknown): string[] {
  if (value === null) return ["null"];
  if (Number.isInteger(value)) return ["integer", "number"];
  return [Array.isArray(value) ? "array" : typeof value];
}

/**
 * Reads a box that takes text or JSON. It is JSON only if that gives one of `types`, and loses no digit as `1.10` would.
 * Empty `types` allow any.
 */
export function readTextOrJson(text: string, types: unknown[]): Reading {
  if (text === "") return {};
  const { value, problem, isInexact } = readJson(text);
  if (isInexact && !(types.includes("string") && /^[\s\d-]+$/.test(text))) return { problem };
  const isAllowed = types.length === 0 || typeNamesOf(value).some((name) => types.includes(name));
  const isFaithful = typeof value !== "number" || String(value) === text.trim();
  return { value: value !== undefined && isAllowed && isFaithful ? value : text };
}
