import { readFileSync } from "node:fs";
import { join } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";
import { z } from "zod";
import { COMMANDS, COMMON_FLAGS } from "../../src/cli/program.js";
import { ERROR_CODES } from "../../src/contract/errors.js";
import { PERMISSION_KINDS } from "../../src/contract/permission.js";
import { manifestJsonSchema } from "../../src/manifest/shape.js";
import { configShape } from "../../src/policy/config-shape.js";
import { routes } from "../../src/transports/http/app.js";
import { CHECKOUT } from "../support/world.js";

/* Programs are written against these lines. `vitest -u` may add to them, and must never take one away. */

const pinned = (name, lines) =>
  expect(`${[...new Set(lines)].sort().join("\n")}\n`).toMatchFileSnapshot(`surface/${name}.txt`);

function keysOf(root, prefix) {
  function walk(schema, path, within) {
    if (typeof schema !== "object" || within.includes(schema.$ref)) return [];
    const referred = schema.$ref
      ?.split("/")
      .slice(1)
      .reduce((parent, key) => parent[key], root);
    return [
      ...walk(referred, path, [...within, schema.$ref]),
      ...Object.entries(schema.properties ?? {}).flatMap(([key, each]) => [
        path + key,
        ...walk(each, `${path}${key}.`, within),
      ]),
      ...[schema.items, schema.additionalProperties].flatMap((each) => walk(each, `${path}*.`, within)),
      ...[schema.anyOf, schema.oneOf, schema.allOf].flat().flatMap((each) => walk(each, path, within)),
    ];
  }
  return walk(root, prefix, []);
}

test("commands and flags", () =>
  pinned("commands", [
    ...COMMANDS.flatMap(({ name, args = "", flags }) => [
      `${name} ${args}`.trim(),
      ...flags.map(({ usage }) => `${name} ${usage}`),
    ]),
    ...COMMON_FLAGS.map(({ usage }) => `* ${usage}`),
  ]));

test("routes", () =>
  pinned(
    "routes",
    routes().routes.map(({ method, path }) => `${method} ${path}`),
  ));

test("error codes and permissions", () =>
  pinned("codes", [
    ...Object.entries(ERROR_CODES).map(([code, { exit, http }]) => `error ${code}: exit ${exit}, HTTP ${http}`),
    ...PERMISSION_KINDS.map((kind) => `permission ${kind}`),
  ]));

test("manifest and configuration keys", () =>
  pinned("keys", [
    ...keysOf(manifestJsonSchema(), "manifest ").filter((key) => !key.includes("actions.*.")),
    ...keysOf(z.toJSONSchema(configShape, { io: "input" }), "config "),
  ]));

test("exports, with the types of their members", () => {
  const { exports } = JSON.parse(readFileSync(join(CHECKOUT, "package.json"), "utf8"));
  const entries = Object.entries(exports).filter(([, { types }]) => types);
  const files = entries.map(([, { types }]) =>
    join(CHECKOUT, types.replace("dist/types", "src").replace(".d.ts", ".ts")),
  );
  const program = ts.createProgram(files, {
    module: ts.ModuleKind.NodeNext,
    target: ts.ScriptTarget.ESNext,
    strict: true,
    types: [],
  });
  const checker = program.getTypeChecker();
  const show = (type) =>
    checker.typeToString(
      type,
      undefined,
      ts.TypeFormatFlags.NoTruncation |
        ts.TypeFormatFlags.InTypeAlias |
        ts.TypeFormatFlags.UseAliasDefinedOutsideCurrentScope,
    );
  const lines = entries.flatMap(([path], at) =>
    checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(files[at]))).flatMap((exported) => {
      const symbol = exported.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;
      const name = `skillcell${path.slice(1)} ${exported.name}`;
      if (symbol.flags & ts.SymbolFlags.Function) return `${name}: ${show(checker.getTypeOfSymbol(symbol))}`;
      const type = checker.getDeclaredTypeOfSymbol(symbol);
      if (symbol.flags & ts.SymbolFlags.TypeAlias) return `${name} = ${show(type)}`;
      const members = type.getProperties().filter((member) => !member.name.startsWith("#"));
      const constructors =
        symbol.flags & ts.SymbolFlags.Class ? checker.getTypeOfSymbol(symbol).getConstructSignatures() : [];
      return [
        ...constructors.map((each) => `${name}: new ${checker.signatureToString(each)}`),
        ...members.map((member) => `${name}.${member.name}: ${show(checker.getTypeOfSymbol(member))}`),
      ];
    }),
  );
  return pinned("exports", lines);
});
