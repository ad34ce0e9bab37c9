import { lstatSync, symlinkSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { looksSecret, MAY_BE_SENSITIVE, protectedName } from "../../src/policy/sensitive-paths.js";
import { filesHolding } from "../history/support.js";
import { needsOverlay, ScriptWorld, useOldBubblewrap } from "../runners/exec/support.js";
import { needs, REAL, realIf } from "../support/processes.js";
import { World } from "../support/world.js";

const server = (entry) => JSON.stringify({ mcpServers: { a: { command: "npx", ...entry } } }, null, 2);
const reference = (name) => `\${${name}}`;

const BY_NAME =
  `env.local #.env# prod.env.bak prod.env~ prod.env.old.2 .prod.env.swp .dev.vars.production secrets.prod.yaml
secrets.yaml.bak secrets.old.json secrets.txt .secret server.key.bak server.key.2024-01-31 kubeconfig.yaml .npmrc~ ..npmrc.swp
app-firebase-adminsdk-a1.json AuthKey_AB12.p8 .pg_service.conf .vault_pass .git/git-crypt/keys/default`.split(/\s+/);

const SECRET = {
  ...Object.fromEntries([...BY_NAME, "credentials (1).json"].map((path) => [path, "planted"])),
  ".mcp.json": server({ env: { API_KEY: "planted" } }),
  ".mcp.json.bak": server({ env: { GITHUB_PAT: "planted" } }),
  ".cursor/mcp.json": server({ headers: { Authorization: "Bearer planted" } }),
  ".vscode/mcp.json": `// mine\n${server({ args: ["postgres://me:planted@db/app"] })}`,
  ".roo/mcp.json": server({ args: ["--api-key", "planted"] }),
  ".github/mcp.json": server({ url: "https://example.com/mcp?apiKey=planted" }),
  ".kiro/settings/mcp.json": server({ env: { ANY: "a1b2c3d4e5f6a1b2c3d4e5f6a1b2" } }),
  "a/.mcp.json": server({ env: { TOKEN: reference("TOKEN:-planted") } }),
  "b/.mcp.json": server({ args: ["--header", "X-Api-Key: planted"] }),
  ".claude/settings.local.json": '{"permissions":{"allow":["Bash(DB_PASSWORD=planted psql:*)"]}}',
  ".gemini/settings.json": server({ env: { HEADERS: '{"Authorization": "Bearer planted"}' } }),
  ".codex/config.toml": '[mcp_servers.a]\nenv = { SERVICE_TOKEN = "planted" }',
  "opencode.json": '{"mcp":{"a":{"environment":{"SERVICE_KEY":"planted"}}}}',
  ".flaskenv": "SECRET_KEY=planted",
  ".Renviron": "GITHUB_PAT=planted",
  ".yarnrc.yml": "npmAuthToken: planted",
  "a/.yarnrc.yml": "npmScopes:\n  a:\n    npmAuthIdent: me:planted",
  "b/.yarnrc.yml": 'npmRegistryServer: "https://me:planted@example.com"',
  "c/.yarnrc.yml": `npmRegistryServer: https://example.com/${"a1b2".repeat(7)}/team`,
  "e/.mcp.json": server({ env: { DB_PASSWORD: "PLANTED_HORSE_42" } }),
  "a/.flaskenv": "SECRET_KEY=PLANTED_FLASK_KEY",
  "b/.flaskenv": "#!/usr/bin/env bash\nexport SECRET_KEY=planted",
  "a/secrets/db": "#!/bin/sh\nexport DB_PASSWORD='planted$77x'",
  "a/secrets/get": '#!/bin/sh\ncurl -H "Authorization: Bearer planted0123456789"',
  "tools/credentials": '#!/usr/bin/env ruby\ntoken = "planted"',
  "c/.mcp.json": server({ env: { PASSWORD: "123456" } }),
  "d/.mcp.json": server({ env: { API_KEY: "A1B2C3_D4E5F6" } }),
  ".sentryclirc": "[auth]\ntoken=planted",
  "android/key.properties": "storePassword=planted",
  ".vscode/sftp.json": '{"password":"planted"}',
  "wp-config.php": "<?php define( 'DB_PASSWORD', 'planted' );",
  "local.settings.json": '{"Values":{"Storage":"AccountName=a;AccountKey=planted"}}',
  credentials: "[default]\naws_secret_access_key = planted",
  "gcp-credentials.json": '{"private_key":"-----BEGIN PRIVATE KEY-----planted"}',
  "token.json": '{"refresh_token":"planted-value"}',
  "auth.json": '{"http-basic":{"example.com":{"username":"me","password":"planted"}}}',
  "secrets/db_password.txt": "planted",
  "secrets/api": "planted",
};
const PLAIN = {
  ...Object.fromEntries(
    `src/secrets.ts src/secrets/index.ts src/secrets/vault/a.go src/secrets/CMakeLists.txt src/credentials/a.ts env.test.ts
    .dev.vars.example .env.example.bak secrets.schema.json game.p8 notes.txt.bak p/config`
      .split(/\s+/)
      .map((path) => [path, "password = planted"]),
  ),
  "p/.mcp.json": server({
    args: ["-y", "@scope/server@1.2.3", "--token", reference("TOKEN"), "postgres://localhost/app", "--auth", "oauth"],
    env: { NODE_ENV: "production", API_KEY: reference("API_KEY"), MAX_TOKENS: "4096", SSH_KEY: "~/.ssh/a", TOKEN: "" },
    headers: { Authorization: `Bearer ${reference("env:TOKEN")}` },
  }),
  "p/.cursor/mcp.json": server({ env: { API_KEY: "<your key>", TOKEN: "YOUR_TOKEN_HERE" } }),
  "p/.vscode/mcp.json": '{"inputs":[{"id":"api-key","description":"API key","password":true}]}',
  "p/.claude/settings.json":
    '{"apiKeyHelper":"bin/key","permissions":{"deny":["Read(./secrets/**)","Bash(gh auth:*)"]}}',
  "p/.vscode/settings.json": '{"editor.tabSize":2,"vim.keys":[{"key":"ctrl+a"}]}',
  "p/.codex/config.toml": '[mcp_servers.a]\nbearer_token_env_var = "TOKEN"\nenv_key = "OPENAI_API_KEY"',
  "p/.flaskenv": "FLASK_APP=app",
  "p/.yarnrc.yml": `nodeLinker: node-modules\nnpmAlwaysAuth: true\nnpmAuthToken: "${reference("NPM_TOKEN")}"`,
  "q/.yarnrc.yml": `plugins:\n  - spec: "https://example.com/a/${"a1b2".repeat(10)}/plugin.js"`,
  "r/.yarnrc.yml": `packageExtensions:\n  a@*:\n    dependencies:\n      next-auth: "^4"\n      jsonwebtoken: "^9.0.0"
npmAuthToken: "${reference("NPM_TOKEN:-")}"`,
  "q/opencode.json": '{"next-auth":"^4","jsonwebtoken":">=9.0.0 <10"}',
  "p/.claude/settings.local.json": '{"permissions":{"allow":["Bash(npm run test:auth:watch)"]}}',
  "k8s/secrets/db.yaml": "kind: ExternalSecret\nspec:\n  data:\n    - secretKey: DB_PASSWORD",
  "p/secrets/ask": '#!/bin/sh\nprintf "Password: "; read P; echo "got it"\nprintf "password=%s" "$(pass show git)"',
  "codes/auth.json": '{"invalidToken":"INVALID_TOKEN"}',
  "sbin/credentials": '#!/bin/sh\nTOKEN="$1"\nPASSWORD=$(cat "$2")',
  "q/.codex/config.toml": 'env_key = "ANTHROPIC_API_KEY"',
  "bin/credentials": '#!/usr/bin/env ruby\ntoken = ENV["TOKEN"]',
  "p/wp-config.php": "<?php define( 'DB_PASSWORD', getenv('DB_PASSWORD') );",
  "en/auth.json": '{"password":"Password","resetPassword":"Reset it","accessToken":"Zugriffstoken","apiKey":"API-Key"}',
  "ja/auth.json": '{"password":"パスワードを入力する","token":"{{count}}"}',
  "design/token.json": '{"a":{"token":"color.blue.500","key":"a1b2c3d4e5f6a1b2c3d4e5f6a1b2","value":"#ff00aa"}}',
  "bin/secrets/rotate": "#!/bin/sh",
};

test("the quick test of a name lets no backup pass", () => {
  const names = BY_NAME.filter((path) => !path.includes("/"));
  expect(names.filter((name) => !looksSecret(name) || !MAY_BE_SENSITIVE.test(name))).toEqual([]);
});

test("what a git hook, a shell or an agent runs unasked is protected", () => {
  const paths = `.pre-commit-config.yaml lefthook.yml .lefthook-local.toml .lefthook/pre-commit/a.sh .config/lefthook.yml a/.envrc
  mise.toml .mise.local.toml .config/mise/config.toml .clinerules/hooks/PreToolUse .cline/skills/a .amp/settings.json .zlogin`;
  const isFound = (path) => protectedName(path) && path.split("/").some((name) => MAY_BE_SENSITIVE.test(name));
  expect(paths.split(/\s+/).filter((path) => !isFound(path))).toEqual([]);
  const plain = [
    "docs/lefthook.md",
    "promise.toml",
    ".envrc.example",
    ".clinerules/a.md",
    "node_modules/a/lefthook.yml",
  ];
  expect(plain.filter((path) => protectedName(path))).toEqual([]);
});

test.for([".mcp.json", ".env", "env/a"])("`fs-read:%s` needs an approval, and history keeps no value", async (path) => {
  const world = new World({
    ".mcp.json": server({ args: ["--api-key", "planted-value"] }),
    "env/a": "K=planted-value",
  });
  symlinkSync("env/a", world.path(".env"));
  world.skill("a", `throw new Error(await context.fs.readFile("${path}", "utf8"))`, {
    permissions: [`fs-read:${path}`],
  });
  expect((await world.error("a")).code).toBe("approval_required");
  expect((await world.error("a", {}, { yes: true })).code).toBe("skill_failed");
  expect(filesHolding(world, "planted-value")).toEqual([]);
});

for (const kind of ["cell", "jail"])
  describe(`in a ${kind}`, realIf(kind === "jail"), () => {
    /** Returns a world, and a function that gives the paths that a skill can read there. */
    function reader(context, files, links = {}, permissions = ["fs-read"]) {
      const world = new World(files);
      for (const [link, target] of Object.entries(links)) symlinkSync(target, world.path(link));
      if (kind === "jail") needs(context, "bwrap");
      const code = `const found = await Promise.all(input.paths.map((path) => context.fs.readFile(path).then(() => path + "\\n", () => "")));
return found.join("")`;
      const command = [
        "sh",
        "-c",
        'for p; do cat "$p" >/dev/null 2>&1 && echo "$p"; done; true',
        "sh",
        "{{ input.paths }}",
      ];
      if (kind === "cell") world.skill("a", code, { permissions });
      else world.write({ "skills/a/skill.yaml": { command, protocol: "text", permissions } });
      const read = async (paths, allow = []) =>
        (await world.output("a", { paths }, { yes: true, allow })).split("\n").filter(Boolean);
      return { world, read };
    }

    test("secrets are masked, and ordinary files of the same names are not", async (context) => {
      const { read } = reader(context, { ...SECRET, ...PLAIN });
      const paths = Object.keys({ ...SECRET, ...PLAIN });
      expect(await read(paths)).toEqual(Object.keys(PLAIN));
      expect(await read(paths, ["fs-read:.mcp.json"])).toEqual([".mcp.json", ...Object.keys(PLAIN)]);
    });

    test("a file is masked as soon as it gains a credential", async (context) => {
      const { world, read } = reader(context, { ".mcp.json": server({}) });
      expect(await read([".mcp.json"])).toEqual([".mcp.json"]);
      world.write({ ".mcp.json": SECRET[".mcp.json"] });
      expect(await read([".mcp.json"])).toEqual([]);
    });

    test("the target of a secret link is masked, unless it is an example", async (context) => {
      const files = {
        "env/development": "K=x",
        "env/web": "K=x",
        "env/notes": "",
        "apps/web/a": "",
        "cloud/config": "x",
      };
      const links = {
        ...{ ".env": "env/development", "apps/web/.env": "../../env/web", ".aws": "cloud", ".mcp.json": "env/servers" },
        ...{ ".env.local": ".env.example", "all.key": ".", "gone.env": "none" },
      };
      const { read } = reader(context, { ...files, ".env.example": "K=", "env/servers": SECRET[".mcp.json"] }, links);
      const open = ["env/notes", ".env.local", ".env.example"];
      const named = [".env", "env/development", ".aws/config", "cloud/config"];
      const paths = [...named, "env/web", "apps/web/.env", ".mcp.json", "env/servers", ...open];
      expect(await read(paths)).toEqual(open);
      expect(await read(paths, ["fs-read:.env", "fs-read:.aws", "fs-read:all.key"])).toEqual([...named, ...open]);
    });

    test("a link above the granted folder masks its target too", async (context) => {
      const { read } = reader(context, { "env/a": "K=x", "env/b": "" }, { ".env": "env/a" }, ["fs-read:env"]);
      expect(await read(["env/a", "env/b"])).toEqual(["env/b"]);
    });
  });

describe.for(["staged", "direct"])("with %s writes", REAL, (mode) => {
  function writer(context, files) {
    const world = new ScriptWorld(undefined, files);
    if (mode === "staged") needsOverlay(context);
    else useOldBubblewrap(context, world);
    return world;
  }

  test("settings with a credential cannot be replaced", async (context) => {
    const world = writer(context, { "mcp.json": SECRET[".mcp.json"] });
    await world.exec("echo {} > mcp.json; echo {} > new; mv new mcp.json; rm -f mcp.json");
    expect(world.read("mcp.json")).toBe(SECRET[".mcp.json"]);
  });

  test("a secret link cannot be removed, and its target changes only with its permission", async (context) => {
    const world = writer(context, { "env/a": "K=1\n" });
    symlinkSync("env/a", world.path(".env"));
    await world.exec("echo K=2 > env/a; rm .env");
    expect([lstatSync(world.path(".env")).isSymbolicLink(), world.read("env/a")]).toEqual([true, "K=1\n"]);
    await world.exec("echo K=3 >> .env", { allow: ["fs-write:.env"] });
    expect(world.read("env/a")).toBe("K=1\nK=3\n");
  });

  test("a hook's settings do not land", async (context) => {
    const world = writer(context, {});
    const before = world.tree();
    await world.exec("touch lefthook.yml .pre-commit-config.yaml .envrc mise.toml");
    expect(world.tree()).toEqual(before);
  });
});
