import { expect, test } from "vitest";
import { launchSetName, parseLauncher, withPython } from "../../../src/packages/dependencies/launchers.js";

const parse = (line) => parseLauncher(line.split(" "));

test.for([
  "npx -y @scope/server --port 1",
  "npx @scope/server@latest --port 1",
  "/home/me/.nvm/versions/node/v22.1.0/bin/npx --yes -- @scope/server --port 1",
  "cmd /c npx.cmd -y @scope/server --port 1",
  "npm exec --yes @scope/server -- --port 1",
  "npm x -- @scope/server --port 1",
  "pnpm dlx @scope/server --port 1",
  "pnpx @scope/server --port 1",
  "yarn dlx -q @scope/server --port 1",
  "bunx --bun @scope/server --port 1",
])("`%s` names one npm package, and its arguments", (line) => {
  expect(parse(line)).toMatchObject({
    dependencies: { "@scope/server": "latest" },
    command: undefined,
    args: ["--port", "1"],
  });
});

test("`--package` names the packages, and the next word is a command of theirs", () => {
  const launch = parse("npx -y -p a@^1.2 --package=b serve -p 80");
  expect(launch).toMatchObject({ dependencies: { a: "^1.2", b: "latest" }, command: "serve", args: ["-p", "80"] });
  expect(launchSetName(launch)).toBe("a@^1.2, b@latest");
});

test.for([
  ["uvx Some_Server -v", "pypi: Some_Server", "Some_Server"],
  ["uvx some-server@latest -v", "pypi: some-server", "some-server"],
  ["uv tool run -q some-server@1.2 -v", "pypi: some-server==1.2", "some-server"],
  ["uvx --from some-server[cli]>=1,<2 serve -v", "pypi: some-server[cli]>=1,<2", "serve"],
  ["uvx --python 3.12 --with=b,c==2 some-server -v", "pypi: b, c==2, some-server (python==3.12.*)", "some-server"],
  ["uvx --prerelease=allow some-server -v", "pypi: some-server (pre-releases)", "some-server"],
  ["uvx --prerelease if-necessary some-server -v", "pypi: some-server", "some-server"],
  ["pipx run --spec some-server==1 serve -v", "pypi: some-server==1", "serve"],
  ["uv run --with some-server serve -v", "pypi: some-server", "serve"],
])("`%s` is locked as `%s`", ([line, set, command]) => {
  const launch = parse(line);
  expect([launchSetName(launch), launch.names[0], launch.command, launch.args]).toEqual([
    set,
    "some-server",
    command,
    ["-v"],
  ]);
});

test.for([
  ["uvx a run", "uvx --python=>=3.12 a run"],
  ["uv tool run --from a b", "uv tool run --python=>=3.12 --from a b"],
  ["uvx -p 3.11 a", undefined],
  ["npx a", undefined],
])("`%s` with the Python that its package needs is `%s`", ([line, expected]) => {
  expect(withPython(line.split(" "), ">=3.12")?.join(" ")).toBe(expected);
});

test.for(["node server.js", "uv run server.py", "uv run --directory x --with a server.py", "npm start"])(
  "`%s` is no launcher",
  (line) => expect(parse(line)).toBeUndefined(),
);

test.for([
  ["npx -y github:owner/repo", "git, a URL or a path"],
  ["npx owner/repo", "git, a URL or a path"],
  ["npx ./server", "git, a URL or a path"],
  ["npx server.tgz", "git, a URL or a path"],
  ["npx a@npm:b", "git, a URL or a path"],
  ["uvx --from git+https://example.com/a serve", "git, a URL or a path"],
  ["npx --registry=https://example.com a", "registry of its own"],
  ["uvx --index-url https://example.com a", "registry of its own"],
  ["npx -c a", "the option `-c`"],
  ["npx -y", "nothing to start"],
])("`%s` cannot be locked", ([line, reason]) => expect(() => parse(line)).toThrow(reason));
