import { isRecord } from "../../src/contract/json.js";
import { type Control, controlsIn } from "./form-model.js";

/* The JSON view shows a placeholder for each password of the form. The password takes its place again before anything is sent. */

/** Each password, by its placeholder. */
export type Passwords = Map<string, string>;

function withTexts(
  value: unknown,
  change: (text: string, path: (string | number)[]) => string,
  path: (string | number)[] = [],
): unknown {
  if (typeof value === "string") return change(value, path);
  if (Array.isArray(value)) return value.map((each, at) => withTexts(each, change, [...path, at]));
  if (!isRecord(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, withTexts(each, change, [...path, key])]));
}

/** The form's value, with placeholders for its passwords. */
export function hidePasswords(form: Control | undefined): { value: unknown; passwords: Passwords } {
  const fields = (form ? controlsIn(form) : []).filter(({ schema }) => schema["x-format"] === "password");
  const paths = new Set(fields.map(({ path }) => JSON.stringify(path)));
  const passwords: Passwords = new Map();
  const value = withTexts(form?.value, (text, path) => {
    if (text === "" || !paths.has(JSON.stringify(path))) return text;
    const placeholder = `<hidden password ${passwords.size + 1}>`;
    passwords.set(placeholder, text);
    return placeholder;
  });
  return { value, passwords };
}

export function restorePasswords(value: unknown, passwords: Passwords): unknown {
  return passwords.size === 0 ? value : withTexts(value, (text) => passwords.get(text) ?? text);
}
