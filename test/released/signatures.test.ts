import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { fails, Repository, succeeds, under } from "../install/support.js";
import { World } from "../support/world.js";

/** Release 0.1.0 signed this folder. It left out `.env.example` and shipped `demo.tfvars`, and today's `pack` does the opposite. */
const SIGNED = {
  "skill.yaml": "name: plan\nversion: 1.0.0\nentry: execute.ts\n",
  "execute.ts": 'export const execute = () => "planned";\n',
  ".env.example": "TOKEN=\n",
  "demo.tfvars": 'region = "north"\n',
  "signature.sig": {
    payloadType: "application/vnd.skillcell.skill.v1+json",
    payload:
      "eyJuYW1lIjoicGxhbiIsInZlcnNpb24iOiIxLjAuMCIsImRpZ2VzdCI6InNoYTI1NjozZGYzNTM1MjRhZjg3NzJlYTBmZDJkYTAwNzQ4Y2MzY2YyNjZmNTlkNTY5NmEyMzJiZGJhYjc1YTA1ZmJjNmU1In0=",
    signatures: [
      {
        keyid: "2ae9d2a7d80ba3a8dbc8334d0cbb772a38c7afd4d555cc596defb6c2a2b67cb2",
        sig: "XXrZh1QQZbDnfS+jBnRYoPhvHfEaaKEfkNFrVr5hbPw7anCfXmwVHSeCWekWMX/Gcq7fFHV91iz2pCf9D2wHAw==",
        publicKey: "MCowBQYDK2VwAyEA/VAMGhtFOlHBNLvs3jXg5xnuzPAJHilNC7zALjqMabw=",
      },
    ],
  },
};
const PUBLIC_KEY =
  "-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEA/VAMGhtFOlHBNLvs3jXg5xnuzPAJHilNC7zALjqMabw=\n-----END PUBLIC KEY-----\n";

async function trusting(files) {
  const world = new World({ "../author.pub": PUBLIC_KEY, ...files }).config({ policy: { requireSignature: true } });
  await succeeds(world, ["key", "trust", "../author.pub"]);
  return world;
}

test("a folder that 0.1.0 signed runs in place, until a file that it signed changes", async () => {
  const world = await trusting(under("skills/plan", SIGNED));
  expect((await succeeds(world, ["run", "plan"])).output).toBe("planned");
  world.write({ "skills/plan/demo.tfvars": 'region = "south"\n' });
  await fails(world, ["run", "plan"], "integrity");
});

test.for(["folder", "git"])(
  "a %s source that 0.1.0 signed is added and restored, with only its signed files",
  async (kind) => {
    const files = { ...SIGNED, ".env": "TOKEN=a-planted-value", "CA.PEM ": "" };
    const world = await trusting(under("../plan", files));
    await succeeds(world, ["add", kind === "git" ? new Repository(world, files).url : "../plan", "-y"]);
    for (const folder of [".agents", "../home/store"]) rmSync(world.path(folder), { recursive: true });
    await succeeds(world, ["install", "--frozen"]);
    expect(Object.keys(world.tree(".agents/skills/plan")).sort()).toEqual([
      "demo.tfvars",
      "execute.ts",
      "signature.sig",
      "skill.yaml",
    ]);
    expect((await succeeds(world, ["run", "plan"])).output).toBe("planned");
  },
);
