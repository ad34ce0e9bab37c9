import { lstatSync } from "node:fs";

/* Reads a Seatbelt profile, and decides as sandbox-runtime's source says that Seatbelt does. It is a model, not the kernel. */

function parse(text) {
  const stack = [[]];
  for (const [token] of text.matchAll(/;.*|#?"(?:\\.|[^"\\])*"|[()]|[^\s()]+/g)) {
    if (token === "(") stack.push([]);
    else if (token === ")") stack.at(-2).push(stack.pop());
    else if (!token.startsWith(";")) stack.at(-1).push(token.startsWith('"') ? JSON.parse(token) : token);
  }
  if (stack.length !== 1) throw new Error("The profile's brackets do not match.");
  return stack[0];
}

function typeOf(path) {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  return stats?.isDirectory() ? "DIRECTORY" : stats?.isSymbolicLink() ? "SYMLINK" : "REGULAR-FILE";
}

function matches([kind, ...values], path, type) {
  if (kind === "literal") return path === values[0];
  if (kind === "subpath") return `${path}/`.startsWith(`${values[0]}/`);
  if (kind === "regex") return new RegExp(values[0]).test(path);
  if (kind === "vnode-type") return type === values[0];
  if (kind === "require-all") return values.every((filter) => matches(filter, path, type));
  if (kind === "require-not") return !matches(values[0], path, type);
  throw new Error(`Unknown filter ${kind}`);
}

export class Profile {
  constructor(text) {
    this.text = text;
    this.rules = parse(text);
  }

  /** The last rule that matches decides, and a rule for the operation itself outranks one for its family. */
  allows(operation, path, type = typeOf(path)) {
    const lastFor = (name) =>
      this.rules.findLast((rule) => {
        const filters = rule.filter(Array.isArray);
        return rule.includes(name) && (filters.length === 0 || filters.some((each) => matches(each, path, type)));
      });
    return (lastFor(operation) ?? lastFor(operation.replace(/-\w+$/, "*")))?.[0] === "allow";
  }

  /** `r` if a file can be read, and `w` if it can be made or written. */
  access(path) {
    const writes = this.allows("file-write-data", path) || this.allows("file-write-create", path);
    return `${this.allows("file-read-data", path) ? "r" : ""}${writes ? "w" : ""}`;
  }

  /** The addresses that a program may connect to. */
  get reachable() {
    return this.rules.filter((rule) => rule.includes("network-outbound")).map((rule) => rule.flat(3).at(-1));
  }
}
