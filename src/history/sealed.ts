import { type Redactor, restore } from "./redactor.js";

/*
 * Redacts data that is stored in order to be used again. Text that only looks like a mark is escaped. Otherwise a web
 * page or a file could contain a mark, and have a variable's value inserted when the data is read back.
 */

/** JSON with marks in place of granted values. */
export function seal(value: unknown, redactor: Redactor): string {
  const json = JSON.stringify(value).replaceAll("<hidden:", "<hidden::");
  return redactor.isIdle ? json : JSON.stringify(redactor.value(JSON.parse(json)));
}

/**
 * Restores the variables' current values, but never the operator's token. Throws if one is unset, or appeared in
 * encoded form.
 */
export function unseal<Value>(json: string, redactor: Redactor): Value {
  const variables = [...new Set(Array.from(json.matchAll(/<hidden:(\w+)/g), ([, name]) => name as string))].filter(
    (name) => name !== "SKILLCELL_TOKEN",
  );
  for (const name of variables) redactor.add(name, process.env[name]);
  const whole = /<hidden:\w/.test(json) ? JSON.stringify(restore(JSON.parse(json), variables)) : json;
  return JSON.parse(whole.replaceAll("<hidden::", "<hidden:"));
}
