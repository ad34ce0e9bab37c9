import { readFileSync } from "node:fs";

const { packages } = JSON.parse(readFileSync(new URL("../package-lock.json", import.meta.url), "utf8"));
for (const name of Object.keys(packages[""].peerDependencies).filter((each) => /^@(?:nats-io|temporalio)\//.test(each)))
  console.log(`${name}@${packages[`node_modules/${name}`].version}`);
