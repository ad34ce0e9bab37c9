import { rmSync, symlinkSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { filesHolding } from "../history/support.js";
import { realIf } from "../support/processes.js";
import { editorWorld } from "./support.js";

const SERVERS = '{"env":{"API_KEY":"madeup-value","PASSWORD":"q7z"},\n"command":"old-server"}\n';
const TOKENS = '{"refresh_token":"madeup-value"}\n';

for (const kind of ["cell", "jail"])
  describe(`the diff of a run in a ${kind}`, realIf(kind === "jail"), () => {
    const diffIn = async (world) => (await world.cli(["runs", "diff", "last"])).stdout;

    test("hides a credential that a file has lost, which is stored encrypted and comes back with undo", async (context) => {
      const world = editorWorld(context, kind, { "token.json": TOKENS });
      await world.edit([["write", "token.json", "{}"]], { allow: ["fs-write:token.json"] });
      expect(await diffIn(world)).toContain("The content is not shown");
      expect(filesHolding(world, "madeup-value")).toEqual([]);
      await world.cli(["runs", "undo", "last"]);
      expect(world.read("token.json")).toBe(TOKENS);
    });

    test("stores and returns no plain copy of a file that has gained a credential", async (context) => {
      const world = editorWorld(context, kind);
      const { files = [] } = await world.edit([
        ["write", "token.json", TOKENS],
        ["write", "a.txt", "a"],
      ]);
      expect(files.map(({ path }) => path)).toEqual(["a.txt"]);
      expect(filesHolding(world, "madeup-value")).toEqual([]);
    });

    test("keeps no plain copy for the diff of a file into which a secret may have been copied", async (context) => {
      const world = editorWorld(context, kind, { ".env": "KEY=madeup-value\n" });
      const steps = JSON.stringify({ steps: [["write", "copy.txt", "plain\nmadeup-value\n"]] });
      await world.cli(["run", "editor", "-y", "--allow", "fs-read:.env", "--input", steps]);
      world.write({ "copy.txt": "edited" });
      expect(await diffIn(world)).toContain("+plain\n+<hidden>\n");
      expect(filesHolding(world, "madeup-value")).toEqual([]);
    });

    test("shows what a held protected file gains, without the credentials that it had", async (context) => {
      const world = editorWorld(context, kind, { ".mcp.json": SERVERS });
      const next = SERVERS.replace("old-server", "new-server").replace("PASSWORD", 'TOKEN":"added-value","PASSWORD');
      await world.edit([["write", ".mcp.json", next]], { allow: ["fs-write:.mcp.json"] });
      const held = await diffIn(world);
      expect(held).toMatch(/old-server.*added-value.*new-server/s);
      expect(held).not.toMatch(/madeup|q7z/);
      await world.cli(["runs", "apply", "last", "-y"]);
      expect(world.read(".mcp.json")).toBe(next);
      world.write({ ".mcp.json": "{}" });
      expect(await diffIn(world)).not.toMatch(/madeup|q7z/);
    });

    test.for([".env", "token.json"])("hides the old content of the target of the link %s", async (link, context) => {
      const world = editorWorld(context, kind, { "conf/a": TOKENS });
      symlinkSync("conf/a", world.path(link));
      await world.edit([["write", link, "{}"]], { allow: [`fs-write:${link}`] });
      rmSync(world.path(link));
      expect(await diffIn(world)).toBe(
        "diff --git a/conf/a b/conf/a\nThe content is not shown, since it may hold secrets.\n",
      );
      expect(filesHolding(world, "madeup-value")).toEqual([]);
      await world.cli(["runs", "undo", "last"]);
      expect(world.read("conf/a")).toBe(TOKENS);
    });

    test("hides a file that a link has made secret since the run", async (context) => {
      const world = editorWorld(context, kind, { "conf/a": TOKENS });
      await world.edit([["write", "conf/a", "{}"]]);
      symlinkSync("conf/a", world.path(".env"));
      expect(await diffIn(world)).toContain("The content is not shown");
    });

    test("hides the login of a bare repository that the run deleted", async (context) => {
      const config = '[remote "origin"]\nurl = https://me:madeup-value@example.com/a\n';
      const world = editorWorld(context, kind, { "a.git/HEAD": "ref: refs/heads/main\n", "a.git/config": config });
      expect(await world.edit([["remove", "a.git"]], { allow: ["secret-files"] })).toMatchObject({ ok: true });
      expect(await diffIn(world)).toContain("a.git/config\ndeleted file mode 100644\nThe content is not shown");
      expect(filesHolding(world, "madeup-value")).toEqual([]);
      await world.cli(["runs", "undo", "last"]);
      expect(world.read("a.git/config")).toBe(config);
    });

    test("shows a held command that contains a weak password as a part of a name", async (context) => {
      const old = '{"env":{"PGPASSWORD":"postgres"},"args":["-ppostgres"],\n"command":"old"}\n';
      const world = editorWorld(context, kind, { ".mcp.json": old });
      await world.edit([["write", ".mcp.json", old.replace("old", "server-postgres")]], {
        allow: ["fs-write:.mcp.json"],
      });
      expect(await diffIn(world)).toMatch(/"PGPASSWORD":"<hidden>".*"-p<hidden>".*"server-postgres"/s);
    });

    test.for(["{}\n", "skillcell-encrypted:plain\n"])(
      "shows and undoes a `token.json` that held %j",
      async (text, context) => {
        const world = editorWorld(context, kind, { "token.json": text });
        await world.edit([["write", "token.json", "[]\n"]]);
        expect(await diffIn(world)).toContain(`-${text}+[]\n`);
        await world.cli(["runs", "undo", "last"]);
        expect(world.read("token.json")).toBe(text);
      },
    );
  });
