import type { Context, Input, Output } from "./skill.js";

export async function execute(input: Input, context: Context): Promise<Output> {
  context.log.debug("Greeting", { name: input.name });
  return { greeting: `Hello, ${input.name}!` };
}
