import { installPathOf } from "../../contract/contract.js";
import { Logins } from "../../policy/logins.js";
import { type Command, typedReference } from "../command.js";
import type { LoginFlags } from "../login.js";

export const login: Command<LoginFlags> = {
  name: "login",
  args: "<skill>",
  summary: "Log in to a skill's remote MCP server with OAuth, in your browser.",
  flags: [
    { usage: "--client-id <id>", help: "A client that you have registered. By default Skillcell registers one." },
    { usage: "--client-secret-env <variable>", help: "The variable that holds that client's secret." },
    {
      usage: "--port <port>",
      help: "The port of the redirect to `http://127.0.0.1:<port>/callback`. By default a free one.",
    },
    { usage: "--scope <scopes>", help: "Scopes to ask for, with spaces between them." },
    { usage: "--timeout <duration>", help: "How long to wait for the browser. By default `5m`." },
    { usage: "--no-browser", help: "Only print the URL." },
  ],
  run: async (invocation) => (await import("../login.js")).logInTo(invocation),
};

export const logout: Command<object> = {
  name: "logout",
  args: "<skill>",
  summary: "Delete the tokens of a skill's login.",
  flags: [],
  async run({ host, setup, args: [typed = ""] }) {
    const entry = await setup.catalog.locate(typedReference(typed, host));
    const logins = new Logins(host.home, installPathOf(entry));
    const loggedOut = await logins.locked(() => logins.delete());
    const text = loggedOut ? `Logged out of \`${entry.name}\`.` : `\`${entry.name}\` has no login.`;
    return { data: { ok: true, name: entry.name, loggedOut }, text };
  },
};
