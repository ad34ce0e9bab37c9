import type { Context } from "skillcell";

export async function execute(mail: object, context: Context): Promise<unknown> {
  return await context.services.email?.send?.(mail);
}
