import { readFileSync, writeSync } from "node:fs";
import { messageOf, systemCode } from "../contract/errors.js";
import { adapterFor } from "./agents/adapters.js";
import { decide } from "./decide.js";
import { guardPlaces } from "./places.js";

/*
 * The hook: `node hook.cjs <agent> <home folder>`, with the agent's request on standard input. It runs before every shell
 * command, so it is a small bundle of its own. On any status but 0, the line in the agent's settings takes its fallback.
 */

/** `process.stdout` would load Node's streams, which takes longer than the rest of the hook. */
function print(fd: number, text: string): void {
  for (let rest = Buffer.from(text); rest.length > 0; ) {
    try {
      rest = rest.subarray(writeSync(fd, rest));
    } catch (error) {
      if (systemCode(error) !== "EAGAIN") throw error;
    }
  }
}

async function main([name = "", home]: string[]): Promise<void> {
  const agent = adapterFor(name);
  if (!agent || !home) throw new Error("It needs an agent's name and the home folder.");
  const request: unknown = JSON.parse(readFileSync(0, "utf8"));
  const answer = agent.answer(await decide(agent, request, guardPlaces(home)), request);
  if (answer) print(1, `${JSON.stringify(answer)}\n`);
}

main(process.argv.slice(2)).catch((error) => {
  process.exitCode = 1;
  print(2, `skillcell: The hook failed: ${messageOf(error)}\n`);
});
