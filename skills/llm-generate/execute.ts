import type { Context } from "skillcell";

interface Input {
  prompt: string;
  system?: string;
  json_schema?: object;
}

export function execute({ prompt, system, json_schema }: Input, context: Context): Promise<unknown> {
  return context.llm.generate({ prompt, system, schema: json_schema });
}
