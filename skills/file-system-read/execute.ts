import type { Context } from "skillcell";

interface Input {
  path: string;
  encoding: "utf8" | "utf-8" | "base64";
}

export async function execute({ path, encoding }: Input, context: Context): Promise<{ content: string }> {
  return { content: await context.fs.readFile(path, encoding === "base64" ? "base64" : "utf8") };
}
