import type { Flag } from "../../command.js";

export const FILTER_FLAGS: Flag[] = [
  { usage: "--skill <name>", help: "Only this skill, or this action." },
  { usage: "--caller <name>", help: "Only this caller." },
  {
    usage: "--status <status>",
    help: "`ok`, `failed`, `running`, `interrupted`, `waiting` for a confirmation, or an error code such as `timeout`.",
  },
  { usage: "--since <time>", help: "Started at or after a date, or a time ago such as `2h`." },
  { usage: "--until <time>", help: "Started before that." },
];
