import { type Redactor, restore } from "./redactor.js";

/* For data that is stored in order to be used again. Text that only looks like a mark is escaped, since a page or a file
   could otherwise have a variable's value put into it. */

/** JSON with marks in place of granted values. */
export function seal(value: unknown, redactor: Redactor): string {
  const json = JSON.stringify(value).replaceAll("<hidden:", "<hidden::");
  return redactor.isIdle ? json : JSON.stringify(redactor.value(JSON.parse(json)));
}

/** Puts in today's values, but never the operator's token. It throws a coded error for one that is not set, or was stored in another spelling. */
export function unseal<Value>(json: string, redactor: Redactor): Value {
  const variables = [...new Set(Array.from(json.matchAll(/<hidden:(\w+)/g), ([, name]) => name as string))].filter(
    (name) => name !== "SKILLCELL_TOKEN",
  );
  for (const name of variables) redactor.add(name, process.env[name]);
  const whole = /<hidden:\w/.test(json) ? JSON.stringify(restore(JSON.parse(json), variables)) : json;
  return JSON.parse(whole.replaceAll("<hidden::", "<hidden:"));
}
