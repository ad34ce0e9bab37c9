import { expect, test } from "vitest";
import { World } from "../support/world.js";

const names = ({ skills }) => skills.map(({ name }) => name);

test("search ranks by name, description and triggers, in English and Chinese", async () => {
  const world = new World()
    .skill("review", "", { description: "审查前端代码，找出问题。" })
    .skill("weather", "", { description: "查询天气。Forecasts for a café.", triggers: ["umbrella"] })
    .skill("translate", "", { description: "Translates a weather report." });
  const search = async (...words) => names(await world.json(["search", ...words]));
  expect(await search("帮我审查一下代码")).toEqual(["review", "frontend-review"]);
  expect(await search("weather")).toEqual(["weather", "translate"]);
  for (const query of ["forecasting", "CAFE", "umbrela", "天气"]) expect((await search(query))[0]).toBe("weather");
  expect(await search("zzzz")).toEqual([]);
  expect((await world.json(["search"])).error.code).toBe("usage");
});

test("list --relevant puts a project's own skills first, and others' last", async () => {
  const world = new World()
    .skill("z-next", "", { applies: { packages: ["next"] } })
    .skill("a-vue", "", { applies: ["vue", "*.vue"] })
    .skill("m-django", "", { applies: "django" });
  const listed = async () => names(await world.json(["list", "--relevant"]));
  world.write({ "package.json": '\uFEFF{"dependencies": {"next": "15"}}' });
  expect([(await listed())[0], (await listed()).slice(-2)]).toEqual(["z-next", ["a-vue", "m-django"]]);
  world.write({ "package.json": "{", "src/App.vue": "", "api/requirements.txt": "Django>=5\r\n" });
  expect([(await listed()).slice(0, 2), (await listed()).at(-1)]).toEqual([["a-vue", "m-django"], "z-next"]);
});
