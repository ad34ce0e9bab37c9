import { symlinkSync } from "node:fs";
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
      expect(await diffIn(world)).toBe(
        "diff --git a/conf/a b/conf/a\nThe content is not shown, since it may hold secrets.\n",
      );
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
