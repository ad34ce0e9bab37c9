import { execFileSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { needsOverlay, ScriptWorld, stubEnv } from "../../runners/exec/support.js";
import { needs, REAL } from "../../support/processes.js";

const UPPER = '[filter "x"]\n\tclean = tr a-z A-Z\n\tsmudge = cat\n';
const ATTRIBUTES = { ".gitattributes": "*.dat filter=x\n" };
const COMMIT = "git add a.dat && git commit -qm x";

/** A repository with one commit. Paths that start with `../user` are in the user's home. */
function repository(context, files, settings = "") {
  needsOverlay(context);
  needs(context, "git");
  const world = new ScriptWorld(undefined, { "a.dat": "one\n", ...files });
  const env = { HOME: world.user, XDG_CONFIG_HOME: `${world.user}/.config` };
  stubEnv(env);
  const bare = (line) => execFileSync("sh", ["-c", line], { cwd: world.workspace, encoding: "utf8", stdio: "pipe" });
  bare("git init -q && git config user.name Me && git config user.email me@example.com");
  world.write({ ".git/config": world.read(".git/config") + settings });
  bare("git add -A && git commit -qm first");
  const jailed = (line, ...allow) => world.sh(line, { env, flags: allow.flatMap((each) => ["--allow", each]) });
  async function commit(...allow) {
    world.write({ "a.dat": "two\n" });
    await jailed(COMMIT, "fs-write:.git", ...allow);
    await world.cli(["runs", "apply", "last", "-y"]);
    return bare("git cat-file blob HEAD:a.dat");
  }
  return { world, bare, jailed, commit };
}

describe("git in a jail", REAL, () => {
  test.for([
    ["the repository", ATTRIBUTES, UPPER],
    ["the repository, in one direction", ATTRIBUTES, '[filter "x"]\n\tclean = tr a-z A-Z\n'],
    ["the user's settings", { ...ATTRIBUTES, "../user/.gitconfig": UPPER }],
    ["an include", { ...ATTRIBUTES, "../user/.gitconfig": "[include]\npath = more", "../user/more": UPPER }],
    [
      "a conditional include",
      { ...ATTRIBUTES, "../user/.gitconfig": '[includeIf "gitdir:/"]\npath = ~/more', "../user/more": UPPER },
    ],
    ["the user's attributes", { "../user/.config/git/attributes": "*.dat filter=x" }, UPPER],
  ])("applies a filter from %s", async ([, files, settings], context) => {
    const { bare, jailed, commit } = repository(context, files, settings);
    bare("touch -d 2001-01-01 a.dat");
    expect(await jailed("git status --short && echo clean")).toMatchObject({ stdout: "clean\n" });
    expect(await commit()).toBe("TWO\n");
  });

  test("applies the user's filter for a skill with a command of its own", async (context) => {
    const { world } = repository(context, { ...ATTRIBUTES, "../user/.gitconfig": `${UPPER}[user]\nname = Private` });
    const command = [
      "sh",
      "-c",
      "git hash-object a.dat; git rev-parse HEAD:a.dat; git config --system user.name; true",
    ];
    world.write({ "skills/a/skill.yaml": { command, protocol: "text", permissions: ["fs-read"] } });
    expect(await world.output("a", {}, { yes: true })).toMatch(/^(\w+\n)\1$/);
  });

  test.for(["", "\tsmudge = cat\n"])(
    "commits nothing if a filter's program is outside the jail",
    async (more, context) => {
      const files = { ...ATTRIBUTES, "../user/upper": "tr a-z A-Z" };
      const { commit } = repository(context, files, `[filter "x"]\n\tclean = sh ~/upper\n${more}`);
      expect(await commit()).toBe("ONE\n");
    },
  );

  test("gets no filter command that may hold a secret, and commits nothing without it", async (context) => {
    const settings = '[filter "x"]\n\tclean = sed s/two/planted/\n\tsmudge = cat\n';
    const { jailed, commit } = repository(context, ATTRIBUTES, settings);
    expect((await jailed("cat .git/config")).stdout).not.toContain("planted");
    expect(await commit()).toBe("one\n");
  });

  test("shows a bare clone's settings without their login", async (context) => {
    const { bare, jailed } = repository(context, {});
    bare(
      "git clone -q --bare . mirror.git && git -C mirror.git remote set-url origin https://me:planted@example.com/r",
    );
    expect((await jailed("git -C mirror.git remote get-url origin")).stdout).toBe("https://example.com/r\n");
  });

  test("lists no masked file as changed", async (context) => {
    const { jailed } = repository(context, {
      ".mcp.json": '{"env":{"API_KEY":"planted"}}',
      "secrets/db.txt": "planted",
    });
    expect((await jailed("git status --short && echo clean")).stdout).toBe("clean\n");
  });

  test("works with Git LFS", async (context) => {
    needs(context, "git-lfs");
    const { bare, jailed, commit } = repository(context, {});
    bare("git lfs install && git lfs track '*.dat' && git add --renormalize . && git add . && git commit -qm lfs");
    bare("touch -d 2001-01-01 a.dat");
    expect(await jailed("git status --short && echo clean")).toMatchObject({ stdout: "clean\n" });
    expect(await commit()).toMatch(/^version https:/);
    expect(bare("rm a.dat && git checkout -q a.dat && cat a.dat")).toBe("two\n");
  });

  test("commits no plaintext with git-crypt, whose key needs a permission", async (context) => {
    needs(context, "git-crypt");
    const { bare, jailed, commit } = repository(context, {});
    bare(
      "git-crypt init && echo '*.dat filter=git-crypt' > .gitattributes && git add --renormalize . && git commit -qm c",
    );
    const first = bare("git cat-file blob HEAD:a.dat");
    expect((await jailed("cat .git/git-crypt/keys/default")).stdout).toBe("");
    expect(await commit()).toBe(first);
    const second = await commit("fs-read:.git/git-crypt");
    expect([second === first, second]).toEqual([false, expect.stringContaining("GITCRYPT")]);
  });
});
