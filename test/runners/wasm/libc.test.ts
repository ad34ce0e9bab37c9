/** @module-tag real */
import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { needs } from "../../support/processes.js";
import { clang } from "./build.js";
import { worldWith } from "./modules.js";

test("a C program uses files, clocks and the environment through wasi-libc", async (context) => {
  needs(context, "clang");
  needs(context, "wasm-ld");
  if (!existsSync("/usr/lib/wasm32-wasi/libc.a")) context.skip("needs `wasi-libc`");
  const world = await worldWith(await clang("libc.c"), {
    protocol: "text",
    permissions: ["fs-read:in", "fs-write:out", "fs-read:../elsewhere"],
    environment: { MODE: "fixed" },
  });
  const many = Object.fromEntries(Array.from({ length: 300 }, (_item, at) => [`in/file number ${at} 好.txt`, ""]));
  world.write({ ...many, "in/large.bin": Buffer.alloc(700_000, 3), "out/old.txt": "", "private.txt": "" });
  world.write({ "../elsewhere/far.txt": "far" });
  expect(await world.output("a", { path: world.path("../elsewhere/far.txt") }, { yes: true })).toBe(
    "name a\nenv MODE=fixed\nentries 303\nsize 700000 sum 2100000\nabsolute far\n",
  );
  expect(world.tree("out")).toEqual({ moved: "/", "moved/a.txt": "ONE two", "open.txt": "left open" });
});
