import { addCaller, getCaller, revokeCaller, rotateCaller, updateCaller } from "../../../callers/callers.js";
import type { Command } from "../../command.js";
import { say } from "../../terminal.js";
import { LIMIT_FLAGS, type LimitFlags, readLimitFlags, tokenReport, warnOfUnknownSkills } from "./limits.js";

const nameIn = (args: string[]): string => (args[0] ?? "").normalize("NFC");

export const callerAdd: Command<LimitFlags> = {
  name: "caller add",
  args: "<name>",
  summary: "Make a token for an agent or a teammate, and print it once.",
  flags: LIMIT_FLAGS,
  async run(invocation) {
    const {
      host: { database },
      args,
      flags,
    } = invocation;
    await warnOfUnknownSkills(invocation);
    const token = addCaller(database, nameIn(args), { skills: ["*"], ...readLimitFlags(flags) });
    return tokenReport(getCaller(database, nameIn(args)), token);
  },
};

export const callerUpdate: Command<LimitFlags> = {
  name: "caller update",
  args: "<name>",
  summary: "Change what a caller may do. Its token stays.",
  flags: LIMIT_FLAGS,
  async run(invocation) {
    const {
      host: { database },
      args,
      flags,
    } = invocation;
    await warnOfUnknownSkills(invocation);
    updateCaller(database, nameIn(args), readLimitFlags(flags));
    return { data: getCaller(database, nameIn(args)), remarks: () => say(`Updated \`${nameIn(args)}\`.`) };
  },
};

export const callerRotate: Command<object> = {
  name: "caller rotate",
  args: "<name>",
  summary: "Print a new token for a caller. The old one stops at once.",
  flags: [],
  async run({ host: { database }, args }) {
    const token = rotateCaller(database, nameIn(args));
    return tokenReport(getCaller(database, nameIn(args)), token);
  },
};

export const callerRevoke: Command<object> = {
  name: "caller revoke",
  args: "<name>",
  summary: "Stop a caller's token at once. Its runs stay in history.",
  flags: [],
  async run({ host: { database }, args }) {
    revokeCaller(database, nameIn(args));
    return { data: getCaller(database, nameIn(args)), remarks: () => say(`Revoked \`${nameIn(args)}\`.`) };
  },
};
