import { expect, test } from "vitest";
import { serverKeysOf } from "../../../src/authoring/adopt/mcp-server.js";
import { clientNamed } from "../../../src/authoring/servers/clients.js";
import { confinementOf } from "../../../src/authoring/servers/definition.js";
import { keysToRestore, restoreEntry, rewriteEntry } from "../../../src/authoring/servers/entry.js";
import { World } from "../../support/world.js";

const client = clientNamed("claude-code");

function adopt(line) {
  const { workspace } = new World({ "docs/a.txt": "" });
  const [command, ...args] = line.split(" ");
  const keys = { command, args };
  return { keys, ...confinementOf(keys, { client, workspace, project: workspace }) };
}

const typed = (line, headers = []) => serverKeysOf(line, new World({ "docs/a.txt": "" }).workspace, [], headers);

const WITH_CREDENTIALS = [
  "admin Otter7x",
  "Otter7x",
  "app:otter@tcp(localhost:3306)/db",
  "scott/otter@localhost:1521/orcl",
  "Server=db;Uid=sa;Pwd=otter;",
  "postgres://app:otter@localhost/db",
  "postgres://app:a#otter@localhost/db",
  "postgres://app:otter/b@localhost/db",
  "https://example.com/a?t=Otter7x",
  "-potter",
  "-potter next",
  "-potter=a",
  "-t Otter7x",
  "--api-key otter",
  "--password --otter7",
  "--user admin:otter",
  "--login otter",
  '--config {"key":"otter"}',
  "-e OPENAI_KEY=otter",
];

test.for([...WITH_CREDENTIALS, "admin otter", "-t otter", "--unknown=otter"])(
  "`%s` in an entry reaches no shared file, and is restored",
  (words) => {
    const { keys, definition, masked, moved } = adopt(`npx server ${words}`);
    expect(JSON.stringify([definition, masked])).not.toMatch(/otter/i);
    const { keys: next, added } = rewriteEntry(client, keys, { words: ["skillcell"], env: moved, forwarded: [] });
    expect(restoreEntry(client, next, { keys: keysToRestore(client, keys, masked), added })).toEqual(keys);
  },
);

test.for(WITH_CREDENTIALS)("`%s` after `--mcp` is refused, and not repeated", (words) => {
  expect(() => typed(`npx server ${words}`)).toThrow("may hold a credential");
  expect(() => typed(`npx server ${words}`)).not.toThrow(/otter/i);
});

test.for([
  "npx -y server@1.2.3 mcp start --port 8080 --read-only",
  "npx server analyze ./docs --transport=stdio --log-level debug",
  "npx server --browser chrome --caps vision,pdf --no-auth --headless true",
  "npx server postgres://localhost:5432/db --url https://example.com/api/v1",
  "uvx server --local-timezone America/New_York --host 127.0.0.1",
  "uv --directory ./docs run my-server",
  "python3 -m my_server.main",
  "java -Xmx512m -jar docs/a.txt",
])("`%s` is shared as it is", (line) => {
  expect(adopt(line).definition.command.join(" ")).toBe(line);
  expect(typed(line).mcp.command.join(" ")).toBe(line);
});

test.for(["a#b", "a/b", "12/b"])("a database with the password `%s` is granted by its host alone", (password) => {
  expect(adopt(`npx server postgres://app:${password}@db/a`).definition.permissions).toEqual([
    "network:tcp://db:5432",
    "env:MCP_ARG",
  ]);
});

test.for([
  "--api-key {{env.KEY}}",
  "--api-key={{ env.KEY }}",
  "{{workspace}}/docs",
  "postgres://app:{{env.PASSWORD}}@db/a",
  "--name notes --model gpt-4o --out ./new1file.db",
])("`--mcp` accepts `%s`", (words) => expect(typed(`npx server ${words}`).mcp.command.length).toBeGreaterThan(2));

test.for([
  ["https://example.com/mcp?token=otter"],
  ["https://me:otter@example.com/mcp"],
  ["https://example.com/mcp?t=Otter7x"],
  ["https://example.com/s/otter4b6c8d0e2f4a6b8/mcp"],
  ["https://example.com/mcp", "X-Auth: otter"],
  ["https://example.com/mcp", "X-Team: otter4b6c8d0e2f4a6b8"],
])("`--mcp %s` is refused with a credential", ([url, ...headers]) => {
  expect(() => typed(url, headers)).toThrow("would be written in the manifest");
});

test("`--mcp` accepts a URL with plain options, and headers that name a secret", () => {
  const url = "https://example.com/v1/mcp?read_only=true&features=docs,database";
  expect(typed(url, ["X-Auth: <secret:A>", "X-Key: {{ env.KEY }}", "X-Team: docs"]).mcp).toEqual({ url });
});
