/** A folder of `src/` may import only from the layers before its own. `docs/architecture.md` describes each. */
const LAYERS = [
  ["contract"],
  ["disk", "template"],
  ["manifest", "policy", "storage", "analysis"],
  ["changes"],
  ["sandbox"],
  ["effects", "packages", "history", "callers", "workflow", "transfer"],
  ["runners", "catalog"],
  ["resolution"],
  ["durable"],
  ["runtime"],
  ["inspect", "delivery", "review", "guard"],
  ["install", "runs"],
  ["schedule", "planner", "doctor", "authoring", "replay"],
  ["api"],
  ["transports", "testing"],
  ["cli"],
];

const under = (folders) => `^src/(?:${folders.join("|")})/`;
const rule = (name, comment, from, to) => ({ name, comment, severity: "error", from, to });

const layerRules = LAYERS.flatMap((layer, level) =>
  layer.map((folder) =>
    rule(
      "layers",
      `${folder}/ may import only from the layers below it.`,
      { path: under([folder]) },
      { path: "^src/", pathNot: under([folder, ...LAYERS.slice(0, level).flat()]) },
    ),
  ),
);

module.exports = {
  forbidden: [
    ...layerRules,
    rule("no-cycles", "No import cycles, counting types.", {}, { circular: true }),
    rule(
      "known-layer",
      "A new folder needs a place in LAYERS.",
      { path: "^src/[^/]+/", pathNot: under([...LAYERS.flat(), "guest", "guest-node"]) },
      {},
    ),
    rule(
      "runtime-entry",
      "Other folders import runtime/index.ts, and nothing behind it.",
      { pathNot: under(["runtime"]) },
      { path: under(["runtime"]), pathNot: "^src/runtime/index\\.ts$" },
    ),
    rule(
      "guest-shares-messages",
      "Code inside a sandbox shares only messages with the host.",
      { path: under(["guest", "guest-node"]) },
      {
        path: "^src/",
        pathNot: [
          under(["guest", "guest-node"]),
          "^src/contract/(?:messages|frames|json|context|errors|result|wasm)\\.ts$",
        ],
      },
    ),
    rule(
      "guest-without-node",
      "A cell has none of Node's modules.",
      { path: under(["guest"]) },
      { dependencyTypes: ["core"] },
    ),
    rule(
      "contract-without-io",
      "The lowest layer does no I/O.",
      { path: under(["contract"]) },
      { dependencyTypes: ["core"], path: "^(?:node:)?(?:fs|net|https?|dns|child_process|os)\\b" },
    ),
  ],
  options: { tsPreCompilationDeps: true, doNotFollow: { path: "node_modules" } },
};
