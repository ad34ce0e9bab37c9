// biome-ignore-all lint/suspicious/noTemplateCurlyInString: Agents write their variables that way.

import { symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { describe, expect, test } from "vitest";
import { clientNamed } from "../../../src/authoring/servers/clients.js";
import { identify, parseConfig, withEntries } from "../../../src/authoring/servers/config-file.js";
import { confinementOf } from "../../../src/authoring/servers/definition.js";
import { keysToRestore, restoreEntry, rewriteEntry } from "../../../src/authoring/servers/entry.js";
import { lastingPath } from "../../../src/authoring/servers/own-command.js";
import { World } from "../../support/world.js";

const TOKEN = "tok-9f8e7d6c5b4a39281706";

/** Rewrites every entry of a file's text. `restore` takes a later text of that file back. */
function adopt(agent, text) {
  const client = clientNamed(agent);
  const config = parseConfig("file", client, text);
  const plans = config.entries.map(({ path, keys }) => {
    const { definition, masked, moved, forwarded } = confinementOf(keys, { client });
    const { keys: next, added } = rewriteEntry(client, keys, {
      words: ["skillcell", "mcp", path.at(-1)],
      env: moved,
      forwarded,
    });
    const record = JSON.parse(JSON.stringify({ keys: keysToRestore(client, keys, masked), added }));
    return { entry: { path, keys: next }, definition, record };
  });
  const restore = (later) => {
    const now = parseConfig("file", client, later);
    return withEntries(
      now,
      plans.map(({ record }, at) => ({ ...now.entries[at], keys: restoreEntry(client, now.entries[at].keys, record) })),
    );
  };
  return {
    text: withEntries(
      config,
      plans.map(({ entry }) => entry),
    ),
    plans,
    restore,
  };
}

const CLAUDE = {
  mcpServers: {
    "a.b c": { command: "npx", args: ["-y", "a", "--api-key", TOKEN], env: { KEY: TOKEN }, timeout: 5 },
    bare: { type: "stdio", command: "server" },
    empty: { command: "server", args: [`--token=${TOKEN}`], env: {} },
    web: { type: "http", url: "https://example.com/mcp", headers: { Authorization: `Bearer ${TOKEN}`, Accept: "*/*" } },
    old: { type: "sse", url: "https://example.com/sse" },
    bridge: { command: "npx", args: ["mcp-remote", "https://example.com/mcp", "--header", `X-Key: ${TOKEN}`] },
  },
  projects: { "/home/me/a": { mcpServers: { own: { command: "uvx", args: ["a", "${DIR}"] } } } },
};

const CODEX = `# Mine
model = "x"

[mcp_servers.a]   # first
command = "npx"   # why
args = [
  "-y",
  "a",
  "--token",
  "${TOKEN}",
]
startup_timeout_sec = 20.0

[mcp_servers.a.env]
KEY = '${TOKEN}'

[mcp_servers."we b"]
url = "https://example.com/mcp"
bearer_token_env_var = "WEB_TOKEN"
http_headers = { X-Key = "${TOKEN}" }

[mcp_servers]
inline = { command = "uvx", args = ["b"], cwd = "/srv" }
dotted.command = "server"

[other]
text = """
[mcp_servers.a]
"""
`;

const FILES = {
  "two spaces": ["claude-code", `${JSON.stringify(CLAUDE, null, 2)}\n`],
  "tabs, CRLF and a byte-order mark": [
    "claude-code",
    `\uFEFF${JSON.stringify(CLAUDE, null, "\t").replaceAll("\n", "\r\n")}`,
  ],
  TOML: ["codex", CODEX],
  "TOML with CRLF": ["codex", CODEX.replaceAll("\n", "\r\n")],
  "comments and last commas": [
    "vscode",
    `{\n  // Mine\n  "inputs": [],\n  "servers": {\n    "a": {\n      "command": "npx", // why\n      "args": ["-y", "a", "\${input:key}"], /* how */\n      "cwd": "\${workspaceFolder}/a",\n    },\n  },\n}\n`,
  ],
  "opencode's lists": [
    "opencode",
    JSON.stringify(
      {
        mcp: {
          a: { type: "local", command: ["bunx", "a", "{env:A}"], enabled: true },
          b: { type: "remote", url: "https://example.com", oauth: false },
        },
      },
      null,
      4,
    ),
  ],
};

describe.for(Object.entries(FILES))("a file with %s", ([, [agent, before]]) => {
  test("is restored byte for byte", () => {
    const { text, restore } = adopt(agent, before);
    expect(text).not.toMatch(/npx|uvx|bunx|example\.com/);
    expect(restore(text)).toBe(before);
  });

  test("keeps each credential and expansion, and gives none to a manifest or a lock file", () => {
    const { text, plans } = adopt(agent, before);
    expect(text.split(TOKEN).length).toBe(before.split(TOKEN).length);
    expect(JSON.stringify(plans.map(({ definition, record }) => [definition, record]))).not.toContain(TOKEN);
    expect(JSON.stringify(plans.map(({ definition }) => definition))).not.toMatch(/\$\{|\{env:/);
  });
});

test("an entry keeps its name and its other keys, and a remote one becomes a command", () => {
  const { text, plans } = adopt("claude-code", JSON.stringify(CLAUDE));
  expect(JSON.parse(text).mcpServers).toMatchObject({
    "a.b c": { command: "skillcell", args: ["mcp", "a.b c"], env: { KEY: TOKEN, MCP_ARG_API_KEY: TOKEN }, timeout: 5 },
    web: { type: "stdio", command: "skillcell", env: { MCP_HEADER_AUTHORIZATION: `Bearer ${TOKEN}` } },
  });
  expect(plans.map(({ definition }) => definition)).toMatchObject([
    {
      command: ["npx", "-y", "a", "--api-key", "{{ env.MCP_ARG_API_KEY }}"],
      permissions: ["env:KEY", "env:MCP_ARG_API_KEY"],
    },
    { command: ["server"], permissions: [] },
    { command: ["server", "--token={{ env.MCP_ARG_TOKEN }}"] },
    { headers: { Authorization: "{{ env.MCP_HEADER_AUTHORIZATION }}", Accept: "*/*" }, transport: undefined },
    { url: "https://example.com/sse", transport: "sse" },
    { url: "https://example.com/mcp", headers: { "X-Key": "{{ env.MCP_HEADER_X_KEY }}" } },
    { command: ["uvx", "a", "{{ env.MCP_ARG }}"] },
  ]);
});

test("Codex is told to pass on the variable of a bearer token", () => {
  const { entry, definition } = adopt("codex", CODEX).plans[1];
  expect(entry.keys).toEqual({
    command: "skillcell",
    args: ["mcp", "we b"],
    env: { MCP_HEADER_X_KEY: TOKEN },
    env_vars: ["WEB_TOKEN"],
  });
  expect(definition.headers.Authorization).toBe("Bearer {{ env.WEB_TOKEN }}");
});

test("restoring keeps the user's later values, variables and entries", () => {
  const { text, restore } = adopt("claude-code", JSON.stringify({ mcpServers: { a: CLAUDE.mcpServers["a.b c"] } }));
  const later = JSON.parse(text.replaceAll(TOKEN, "new"));
  later.mcpServers.a.env.MORE = "1";
  later.mcpServers.b = { command: "b" };
  expect(JSON.parse(restore(JSON.stringify(later))).mcpServers).toEqual({
    a: { command: "npx", args: ["-y", "a", "--api-key", "new"], env: { KEY: "new", MORE: "1" }, timeout: 5 },
    b: { command: "b" },
  });
});

test.for([
  ["vscode", '{"servers": {"a": {"command": "npx", "args": [\n  "a", // the package\n  "b"\n]}}}', "// the package"],
  ["codex", '[mcp_servers.a]\ncommand = "npx"\nargs = [\n  "a", # the # package\n  "b#c"\n]\n', "# the # package\n"],
])("a comment among the arguments for %s outlives both changes", ([agent, before, comment]) => {
  const { text, restore } = adopt(agent, before);
  expect([text, restore(text)].map((each) => each.split(comment).length)).toEqual([2, 2]);
});

test("a file with a key twice, or a syntax error, is refused without quoting it", () => {
  expect(() => adopt("cursor", '{"mcpServers": {"a": {"command": "x", "command": "y"}}}')).toThrow("is there twice");
  expect(() => adopt("codex", `a = 1\nkey = ${TOKEN}`)).toThrow(/^Cannot edit `file`: line 2 is not TOML\.$/);
});

test.for([
  ["/p/.mcp.json", "claude-code", "/p"],
  ["/p/.cursor/mcp.json", "cursor", "/p"],
  [`${homedir()}/.cursor/mcp.json`, "cursor", undefined],
  ["/p/.vscode/mcp.json", "vscode", "/p"],
  ["/p/.gemini/settings.json", "gemini-cli", "/p"],
  ["/p/opencode.jsonc", "opencode", "/p"],
  ["/p/.codex/config.toml", "codex", "/p"],
  ["/any/claude_desktop_config.json", "claude-desktop", undefined],
  ["/any/mcp-config.json", "github-copilot", undefined],
  ["/p/servers.json", "claude-code", "/p"],
])("%s is %s's", ([file, agent, project]) => {
  const found = identify(file, '{"mcpServers": {}}', "/p");
  expect([found.client.name, found.project]).toEqual([agent, project]);
});

describe("permissions", () => {
  function permissionsOf(line, { agent = "claude-code", shared = true, ...keys } = {}) {
    const world = new World({
      "docs/a.txt": "",
      "mcp/a": "",
      "tool/package.json": "{}",
      "tool/dist/main.js": "",
      "key.pem": "",
      "../data/a": "",
      "../data/hub.db": "SQLite format 3\0 and pages",
      "store/app.data": "SQLite format 3\0 and pages",
      "store/duck.db": "checksumDUCK and blocks",
      "store/other.db": "Some other format",
    });
    symlinkSync("app.data", world.path("store/link.db"));
    const [command, ...args] = line.replaceAll("ROOT", world.root).split(" ");
    const place = {
      client: clientNamed(agent),
      ...(shared && { workspace: world.workspace, project: world.workspace }),
    };
    const { permissions } = confinementOf({ command, args, ...keys }, place).definition;
    return permissions.map((each) => each.replace(world.root, "ROOT")).join(" ");
  }
  const FILESYSTEM = "npx -y @modelcontextprotocol/server-filesystem";

  test.for([
    [
      `${FILESYSTEM} docs ROOT/data ROOT/workspace/mcp ~/notes`,
      "fs-write:docs fs-write:ROOT/data fs-write:mcp fs-write:~/notes",
    ],
    [FILESYSTEM, "fs-write:."],
    [`${FILESYSTEM} \${workspaceFolder}/docs \${OTHER}`, "fs-write:docs env:MCP_ARG_PATH env:MCP_ARG"],
    ["uvx mcp-server-git", "fs-write:. fs-write:.git"],
    ["uvx mcp-server-git --repository=ROOT/data", "fs-write:ROOT/data fs-write:ROOT/data/.git"],
    ["uvx mcp-server-time --local-timezone Europe/Paris", ""],
    ["uvx mcp-server-fetch", "network"],
    ["npx -y repomix --mcp", "fs-read:."],
    ["repomix --sandbox --mcp", "fs-read:."],
    ["npx -y repomix --mcp --sandbox ./docs", "fs-read:docs"],
    ["npx @eslint/mcp@latest", "fs-read:."],
    ["uvx markitdown-mcp", "fs-read:."],
    ["uvx --from office-word-mcp-server word_mcp_server", "fs-write:."],
    ["npx @playwright/mcp@latest", "network fs-write:.playwright-mcp"],
    [
      "npx unknown mcp --base-path /api/v1 --db-path new.db --config ./docs",
      "fs-write:new.db fs-write:new.db-wal fs-write:new.db.wal fs-read:docs",
    ],
    ["npx unknown store/app.data", "fs-write:store/app.data fs-write:store/app.data-wal"],
    ["npx unknown store/duck.db", "fs-write:store/duck.db fs-write:store/duck.db.wal"],
    ["npx unknown store/other.db", "fs-write:store/other.db"],
    ["npx unknown ./a.duckdb", "fs-write:a.duckdb fs-write:a.duckdb.wal"],
    ["npx unknown --readonly ./a.sqlite3", "fs-read:a.sqlite3 fs-read:a.sqlite3-wal fs-read:a.sqlite3-shm"],
    ...["sqlite://ROOT/data/hub.db", "sqlite:///ROOT/data/hub.db"].map((url) => [
      `npx unknown --dsn ${url}`,
      "fs-write:ROOT/data/hub.db fs-write:ROOT/data/hub.db-wal",
    ]),
    ["npx unknown sqlite://ROOT/data/new", "fs-write:ROOT/data/new fs-write:ROOT/data/new-wal"],
    ...["sqlite:///store/a", "sqlite:///./store/a", "sqlite+aiosqlite:///store/a?timeout=5", "sqlite:store/a"].map(
      (url) => [`npx unknown ${url}`, "fs-write:store/a fs-write:store/a-wal"],
    ),
    ["npx unknown sqlite:///a?password=otter", "fs-write:a fs-write:a-wal env:MCP_ARG"],
    ...["sqlite:///a?key=otter", "sqlite:///a?mode=rw&_pragma_key=otter", "sqlite:a;Password=otter"].map((url) => [
      `npx unknown ${url}`,
      "fs-write:a fs-write:a-wal env:MCP_ARG",
    ]),
    ["npx unknown sqlite+pysqlcipher://:ot/ter@/a.db", "env:MCP_ARG"],
    ["npx unknown sqlite+libsql://db.example/a", ""],
    ["npx unknown store/link.db", "fs-write:store/link.db fs-write:store/app.data-wal"],
    ["npx unknown duckdb:///a.db", "fs-write:a.db fs-write:a.db.wal"],
    ["npx unknown sqlite:///:memory: sqlite://", ""],
    ["npx unknown --read-only ./docs --identity key.pem", "fs-read:docs fs-read:key.pem"],
    [
      "npx unknown postgresql://me:pw@db.example/x --url=https://example.com/a",
      "network:tcp://db.example:5432 network:https://example.com env:MCP_ARG",
    ],
    ["npx unknown --password $ecret", "env:MCP_ARG_PASSWORD"],
    ["node tool/dist/main.js", "fs-read:tool"],
    ["uv --directory ROOT/data run serve", "fs-read:ROOT/data"],
  ])("`%s` gets `%s`", ([line, expected]) => expect(permissionsOf(line)).toBe(expected));

  test.for([
    ["uvx redis-mcp-server --host 127.0.0.1 --port 56379", {}, "tcp://127.0.0.1:56379"],
    ["uvx redis-mcp-server --host=cache.example", {}, "tcp://cache.example:6379"],
    ["npx a --db-host db.example --db-port=4000 --port 8080", {}, "tcp://db.example:4000"],
    ["npx a --transport stdio", { PGHOST: "db.example", PGPORT: 5433 }, "tcp://db.example:5433"],
    ["npx a", { MYSQL_HOST: "db.example", REDIS_PORT: "7000" }, "tcp://db.example:3306 tcp://localhost:7000"],
    ["npx redis-mcp --host db.example", { REDIS_PORT: "6380" }, "tcp://db.example:6380"],
    ["npx a", { DB_HOST: "db.example", MYSQL_PORT: "3307" }, "tcp://db.example:3307"],
    ["npx mysql-mcp", { DB_HOST: "db.example" }, "tcp://db.example:3306"],
    ["npx mysql-mcp", { HOST: "db.example", PORT: "3307", PASSWORD: "a" }, "tcp://db.example:3307"],
    ["npx a", { STORE_HOST: "a.example:9000" }, "tcp://a.example:9000"],
    ["npx a", { STORE_HOST: "a.example", STORE_PORT: "443" }, "https://a.example:443"],
    ["npx a", { PGHOST: "db.example", PGPORT: "${PORT}", REDIS_HOST: "${HOST}" }, ""],
    ["npx a", { HOST: "localhost", PORT: "3000", MCP_HOST: "localhost", MCP_PORT: "3001" }, ""],
    ["npx mysql-mcp --transport stdio --host localhost --port 8080", {}, ""],
    ["npx a --host 0.0.0.0 --port 8080 --listen-host localhost --listen-port 8081", {}, ""],
    ["npx a --port 8080", { GHOST: "a:1", STORE_HOST: "a.example" }, ""],
  ])("`%s` with %j may connect to `%s`", ([line, env, expected]) => {
    const origins = permissionsOf(line, { env }).match(/(?<=network:)\S+/g) ?? [];
    expect(origins.join(" ")).toBe(expected);
  });

  test.for([
    ["WORK", "{{ workspace }}"],
    ["--vault=WORK/docs/", "--vault={{ workspace }}/docs/"],
    ["file://WORK/docs", "file://{{ workspace }}/docs"],
    ["sqlite://WORK/docs/a.db", "sqlite://{{ workspace }}/docs/a.db"],
    [
      "sqlite:///WORK/docs/export-a1b2c3d4e5f6.db?mode=ro",
      "sqlite:///{{ workspace }}/docs/export-a1b2c3d4e5f6.db?mode=ro",
    ],
    ["sqlite:///WORK/docs/a.db?mode=ro", "sqlite:///{{ workspace }}/docs/a.db?mode=ro"],
    ...["./docs", "sqlite:///docs/a.db", "WORK-other/a"].map((word) => [word, word]),
  ])("the argument `%s` is shared as `%s`, and restored as it was", ([written, shared]) => {
    const { workspace } = new World({ "docs/a.db": "" });
    const args = ["a", written.replace("WORK", workspace)];
    const place = { client: clientNamed("claude-code"), workspace, project: workspace };
    const { definition, masked } = confinementOf({ command: "npx", args }, place);
    expect([definition.command[2], masked.args]).toEqual([shared.replace("WORK", workspace), args]);
  });

  test("a variable gives its name, and the file or origin that it names", () => {
    const env = { STORE_FILE: "./docs/new.json", API: "http://localhost:8080/v1", DEBUG: "true", PATH: "/usr/bin" };
    expect(permissionsOf("npx a", { env })).toBe(
      "fs-write:docs/new.json network:http://localhost:8080 env:STORE_FILE env:API env:DEBUG",
    );
  });

  test("a value that only starts like a variable is not taken for a path", () => {
    expect(permissionsOf("npx a", { env: { PASSWORD: "$ecret", NOTES: "${PWD}/new" } })).toBe(
      "fs-write:new env:PASSWORD env:NOTES",
    );
  });

  test("an `envFile` gives only its names, and may not steer Skillcell either", () => {
    const world = new World({ ".env": "KEY=a\nSTORE_FILE=./docs/a.txt", "bad.env": "NODE_OPTIONS=--require ./b.js" });
    const using = (name) => permissionsOf("npx a", { agent: "vscode", envFile: world.path(name) });
    expect(using(".env")).toBe("env:KEY env:STORE_FILE");
    expect(() => using("bad.env")).toThrow("`NODE_OPTIONS`");
    expect(() => using("gone.env")).toThrow("`envFile` was not found");
  });

  test("the user's own entry follows the agent's project, and Claude Desktop has none to open", () => {
    expect(permissionsOf(`${FILESYSTEM} .`, { agent: "codex", shared: false })).toBe("fs-write:.");
    expect(permissionsOf(`${FILESYSTEM} .`, { agent: "claude-desktop", shared: false })).toBe("");
    expect(permissionsOf("npx @playwright/mcp", { agent: "claude-desktop", shared: false })).toBe("network");
  });
});

test.for([
  [{ command: "docker", args: ["run", "-i", "a"] }, "`docker` starts the server outside"],
  [{ command: "bash", args: ["-lc", "a | b"] }, "shell line"],
  [{ command: "npx -y a" }, "shell line"],
  [{ command: "npx", args: [`https://me:${TOKEN}@example.com/a.tgz`] }, "git, a URL or a path"],
  [{ command: "npx", args: ["a"], env: { npm_config_registry: "https://example.com" } }, "registry of its own"],
  [{ command: "node", args: ["a.js"], env: { NODE_OPTIONS: "--require ./b.js" } }, "`NODE_OPTIONS`"],
  [{ command: "a", env: { LD_LIBRARY_PATH: "./lib" } }, "`LD_LIBRARY_PATH`"],
  [{ command: "a", env: { OPENSSL_CONF: "./ssl.cnf" } }, "`OPENSSL_CONF`"],
  [{ command: "a", env: { TMPDIR: "./tmp" } }, "`TMPDIR`"],
  [{ command: "${TOOLS}/a" }, "chooses its program"],
  [{ command: "a", disabled: true }, "disabled"],
  [{ command: "a", args: "b" }, "not a list"],
  [{ url: `https://example.com/mcp?api_key=${TOKEN}` }, "credential"],
  [{ url: `https://example.com/s/${TOKEN}/mcp` }, "credential"],
  [{ url: "${API}/mcp" }, "fills in"],
  [{ url: "https://example.com", headersHelper: "get-token" }, "`headersHelper`"],
  [{}, "neither a command nor a URL"],
])("%j is left alone", ([keys, reason]) => {
  const attempt = () => confinementOf(keys, { client: clientNamed("claude-code") });
  expect(attempt).toThrow(reason);
  expect(attempt).not.toThrow(TOKEN);
});

test.for([
  ["npx unknown", "claude-code", true],
  ["node /srv/tool/main.js", "claude-code", true],
  ["npx repomix --mcp", "claude-desktop", true],
  ["npx repomix --mcp", "claude-code", false],
  ["npx unknown ./docs", "claude-code", false],
  ["node main.js", "claude-code", false],
  ["uvx mcp-server-fetch", "claude-code", false],
])("whether `%s` in %s may lack files is %s", ([line, agent, expected]) => {
  const [command, ...args] = line.split(" ");
  expect(confinementOf({ command, args }, { client: clientNamed(agent) }).lacksFiles).toBe(expected);
});

test("a path in Homebrew's cellar is replaced by the one that outlives an upgrade", () => {
  const world = new World({ "Cellar/node/22.1.0/bin/node": "", "Cellar/other/1/bin/other": "", "opt/.keep": "" });
  symlinkSync("../Cellar/node/22.1.0", world.path("opt/node"));
  expect(lastingPath(world.path("Cellar/node/22.1.0/bin/node"))).toBe(world.path("opt/node/bin/node"));
  expect(lastingPath(world.path("Cellar/other/1/bin/other"))).toBe(world.path("Cellar/other/1/bin/other"));
});
