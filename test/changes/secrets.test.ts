import { chmodSync, linkSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { Cancellation } from "../../src/contract/cancellation.js";
import { emptyGrant } from "../../src/policy/grant.js";
import { requestsInWords } from "../../src/policy/plain-words.js";
import { looksSecret, MAY_BE_SENSITIVE } from "../../src/policy/sensitive-paths.js";
import { surveyGrant } from "../../src/sandbox/jail/files/survey.js";
import { filesHolding } from "../history/support.js";
import { needsOverlay, ScriptWorld, withoutOverlays } from "../runners/exec/support.js";
import { withModel } from "../support/model.js";
import { needs, REAL, realIf } from "../support/processes.js";
import { World } from "../support/world.js";

const SECRETS = [
  ...[
    "prod.env",
    ".aws/credentials",
    ".kube/config",
    "terraform.tfstate",
    ".pgpass",
    "credentials.json",
    "a/.ENV.local",
  ],
  ...[
    "a/terraform.tfstate.backup",
    "a/prod.tfvars",
    "a/.docker/config.json",
    "a/Client_Secret_1.json",
    "a/b.p12",
    "a/secrets.yaml",
  ],
  ...[
    "a/my-service-account.json",
    "a/kubeconfig",
    "a/.config/gh/hosts.yml",
    "a/.config/gcloud/x",
    "a/_netrc",
    "a/.codex/auth.json",
  ],
];
const PLAIN = [
  ".env.example",
  ".env.sample",
  "a/.env.local.template",
  "example.env",
  "a/.env.dist",
  "src/credentials/a.ts",
  "a/environment.ts",
  "a/config.json",
];

test("the quick test of a name lets no secret pass", () => {
  for (const path of SECRETS) {
    const parts = path.split("/");
    const end = parts.findIndex((_part, at) => looksSecret(parts.slice(0, at + 1).join("/")));
    expect([path, end >= 0 && MAY_BE_SENSITIVE.test(parts[end])]).toEqual([path, true]);
  }
  expect([".env.examples-real", "example/.env", ".env.distribution"].map(looksSecret)).toEqual([true, true, true]);
});

for (const kind of ["cell", "jail"])
  describe(`in a ${kind}`, realIf(kind === "jail"), () => {
    function reader(context) {
      const world = new World(Object.fromEntries([...SECRETS, ...PLAIN].map((path) => [path, `${path}\n`])));
      const permissions = ["fs-write"];
      if (kind === "cell") {
        const code =
          "return (await Promise.all(input.paths.map((path) => context.fs.readFile(path, 'utf8').catch(() => '')))).join('')";
        return world.skill("a", code, { permissions });
      }
      needs(context, "bwrap");
      const command = ["sh", "-c", 'cat "$@" 2>/dev/null; true', "sh", "{{ input.paths }}"];
      return world.write({ "skills/a/skill.yaml": { command, protocol: "text", permissions } });
    }
    const read = async (world, options = {}) =>
      (await world.output("a", { paths: [...SECRETS, ...PLAIN] }, options)).trim().split("\n");

    test("secrets stay masked after an approval, and their examples do not", async (context) => {
      const world = reader(context);
      expect(await read(world, { yes: true })).toEqual(PLAIN);
      await world.cli(["approve", "a"]);
      expect(await read(world)).toEqual(PLAIN);
    });

    test("they open to a permission that names one, and to `secret-files`", async (context) => {
      const world = reader(context);
      expect(await read(world, { yes: true, allow: ["fs-read:prod.env", "fs-read:.aws"] })).toEqual([
        "prod.env",
        ".aws/credentials",
        ...PLAIN,
      ]);
      expect(await read(world, { yes: true, allow: ["secret-files"] })).toEqual([...SECRETS, ...PLAIN]);
    });
  });

test("the bundled skills give no secret away, unless a person types its path", async () => {
  const world = new World({ ".env": "KEY=planted" });
  const { turns } = await withModel(world, []);
  await world.cli(["approve", "frontend-fix"]);
  expect((await world.error("frontend-fix", { file_path: ".env", issues: [{ message: "m" }] })).code).toBe(
    "permission_denied",
  );
  expect(turns).toEqual([]);
  expect((await world.json(["run", "file-system-read", "--input", '{"path":".env"}', "--yes"])).error.code).toBe(
    "permission_denied",
  );
  expect((await world.json(["run", "file-system-read", "--path", ".env"])).output.content).toBe("KEY=planted");
});

test("an approval says what a permission to write can read", () => {
  const words = (...permissions) =>
    requestsInWords([{ name: "a", path: "/a", permissions, dependencies: [] }], "/w")[0];
  const write = { kind: "fs-write", target: "/w" };
  expect([words(write), words(write, { kind: "secret-files" }), words({ kind: "fs-read", target: "/w/.env" })]).toEqual(
    [
      "read, change and delete any file in the workspace (/w), except files that look like secrets",
      "read, change and delete any file in the workspace (/w), including files that look like secrets",
      "read /w/.env, which may hold keys and tokens",
    ],
  );
});

test("an approval calls a single file a file", () => {
  const world = new World({ "a.db": "" });
  const permissions = [{ kind: "fs-read", target: world.path("a.db") }];
  expect(requestsInWords([{ name: "a", path: "/a", permissions, dependencies: [] }], world.workspace)).toEqual([
    `read the file ${world.path("a.db")}`,
  ]);
});

test("the search passes over installed packages, and lets other work run", async () => {
  const world = new World({
    "node_modules/a/b/c": "",
    ".venv/lib/site-packages/a/cacert.pem": "",
    "deep/er/.env": "",
    "fake/pyvenv.cfg": "",
    "fake/.env": "",
  });
  for (let n = 0; n < 3000; n++) mkdirSync(world.path(`src/${n}`), { recursive: true });
  const grant = { ...emptyGrant(world.workspace), permissions: [{ kind: "fs-read", target: world.workspace }] };
  let hasRun = false;
  setImmediate(() => (hasRun = true));
  const { hidden, folders } = await surveyGrant(grant, [], "/none", new Cancellation());
  expect([hidden.map(({ path }) => path), hasRun]).toEqual([
    ["fake/.env", "deep/er/.env"].map((name) => world.path(name)),
    true,
  ]);
  expect([...folders.keys()].filter((path) => /node_modules|site-packages/.test(path))).toEqual([]);
});

test("a workspace of 200,000 files works, with its secrets masked", REAL, async (context) => {
  needs(context, "bwrap");
  const world = new World({ ".env": "planted", one: "" }).write({
    "skills/a/skill.yaml": {
      command: ["sh", "-c", "cat .env; ls node_modules | wc -l"],
      protocol: "text",
      permissions: ["fs-read"],
    },
  });
  for (let folder = 0; folder < 201; folder++) {
    const path = world.path(`${folder < 20 ? "src" : "node_modules"}/${folder}`);
    mkdirSync(path, { recursive: true });
    writeFileSync(`${path}/0`, "");
    for (let file = 1; file < 1000; file++) linkSync(`${path}/0`, `${path}/${file}`);
  }
  expect((await world.output("a")).trim()).toBe("181");
});

test("the search covers the top of each generated folder, and all of a folder that only has such a name", async () => {
  const masked = [
    ...["node_modules/.env", "node_modules/notes/prod.env", "node_modules/.cache/id_rsa", "a/__pycache__/.env"],
    ...["target/release/.env", "target/release/conf/deep/a.pem", "target/debug/deps/.env"],
    ...[".venv/lib/python3.12/site-packages/.env", "docs/site-packages/a/b/.env", ".next/cache/.npmrc"],
  ];
  const shipped = ["node_modules/a/package.json", "node_modules/a/.env", ".venv/lib/python3.12/site-packages/a/ca.pem"];
  const world = new World(Object.fromEntries([...masked, ...shipped].map((path) => [path, ""])));
  const grant = { ...emptyGrant(world.workspace), permissions: [{ kind: "fs-read", target: world.workspace }] };
  const { hidden } = await surveyGrant(grant, [], "/none", new Cancellation());
  expect(hidden.map(({ path }) => path).sort()).toEqual(masked.map((name) => world.path(name)).sort());
});

describe("a folder that holds a masked secret", REAL, () => {
  const FILES = { "app/a": "a", "app/deep/.env": "KEY=planted", "app/deep/b": "b", "cloud/.aws/config": "planted" };

  test.for([
    "mv app moved",
    "mkdir new; mv app new/; echo done",
    "mv cloud moved",
    `python3 -c 'import shutil; shutil.move("app", "moved")'`,
  ])("leaves no partial copy after `%s`", async (line, context) => {
    needsOverlay(context);
    needs(context, "python3");
    const world = new ScriptWorld(undefined, FILES);
    const before = world.tree();
    const { error } = await world.exec(line);
    expect([error.code, world.tree()]).toEqual(["permission_denied", before]);
    expect(error.hint).toMatch(/--allow fs-write:(app\/deep\/\.env|cloud\/\.aws)/);
  });

  test("moves with the permission that the error names, and may be copied without the secret", async (context) => {
    needsOverlay(context);
    const world = new ScriptWorld(undefined, FILES);
    expect((await world.exec("mkdir copy; tar c --exclude .env app | tar x -C copy")).error).toBeUndefined();
    await world.exec("mv app moved", { allow: ["fs-write:app/deep/.env"] });
    expect([world.read("moved/deep/.env"), world.read("copy/app/deep/b")]).toEqual(["KEY=planted", "b"]);
  });

  test("stays whole where the jail has no overlay", async (context) => {
    const world = new ScriptWorld(undefined, FILES);
    withoutOverlays(context, world);
    const before = world.tree();
    expect([(await world.exec("mv app moved")).ok, world.tree()]).toEqual([false, before]);
  });
});

describe("a secret file that a skill may change", () => {
  const CODE = `const old = await context.fs.readFile(".env", "utf8");
await context.fs.writeFile(".env", "KEY=second-planted-value");
await context.fs.writeFile("copy.txt", "before " + old.slice(4));
if (input.fails) throw new Error("late");
return null`;
  const changer = () =>
    new World({ ".env": "KEY=first-planted-value" }).skill("a", CODE, { permissions: ["fs-write", "fs-write:.env"] });
  async function expectProtected(world) {
    const { stdout } = await world.cli(["runs", "diff", "last"]);
    expect([stdout.includes("+before <hidden>"), stdout.includes("planted")]).toEqual([true, false]);
    // The skill's own copy is an ordinary file, and is stored as it is.
    const holders = ["KEY=first-planted", "second-planted"].flatMap((text) => filesHolding(world, text));
    expect(holders.filter((path) => path.includes("/changes/"))).toEqual([]);
  }

  test("has its old content encrypted, and undo restores it", async () => {
    const world = changer();
    chmodSync(world.path(".env"), 0o640);
    await world.output("a", {}, { yes: true });
    await expectProtected(world);
    await world.cli(["runs", "undo", "last"]);
    expect([world.read(".env"), statSync(world.path(".env")).mode & 0o777]).toEqual(["KEY=first-planted-value", 0o640]);
  });

  test("has its held content encrypted, and apply lands it", async () => {
    const world = changer();
    await world.error("a", { fails: true }, { yes: true });
    await expectProtected(world);
    await world.cli(["runs", "apply", "last", "-y"]);
    expect(world.read(".env")).toBe("KEY=second-planted-value");
    await expectProtected(world);
    await world.cli(["runs", "undo", "last"]);
    expect(world.read(".env")).toBe("KEY=first-planted-value");
  });
});
