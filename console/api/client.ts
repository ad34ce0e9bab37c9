import useSWR, { type SWRConfiguration, type SWRResponse } from "swr";
import { fromFailure, SkillcellError } from "../../src/contract/errors.js";
import { currentToken } from "./session.js";

export function unreachable(): SkillcellError {
  return new SkillcellError("unavailable", "The server does not answer.", {
    hint: "Check that `skillcell serve` is still running.",
    retryable: true,
  });
}

/** Throws if the server refused the request. The response of a call that ran and failed is returned normally. */
export async function request(path: string, init: RequestInit = {}): Promise<Response> {
  const token = currentToken();
  if (token !== null && !/^[!-~]+$/.test(token))
    throw new SkillcellError("unauthenticated", "This token is not valid.");
  const headers = { ...init.headers, ...(token !== null && { authorization: `Bearer ${token}` }) };
  const response = await fetch(path, { ...init, headers }).catch(() => undefined);
  if (response?.ok) return response;
  if (!response?.headers.get("content-type")?.includes("json")) throw unreachable();
  const { error, run } = await response.clone().json();
  if (run) return response;
  throw error?.code ? fromFailure(error) : unreachable();
}

export async function get<Answer>(path: string): Promise<Answer> {
  return (await request(path)).json();
}

export async function post<Answer>(path: string, body: object = {}): Promise<Answer> {
  return (await request(path, { method: "POST", body: JSON.stringify(body) })).json();
}

export function useApi<Answer>(
  path: string | false | undefined,
  options?: SWRConfiguration<Answer, SkillcellError>,
): SWRResponse<Answer, SkillcellError> {
  return useSWR<Answer, SkillcellError>(path || null, get, options);
}

/** Empty values are left out. */
export function withQuery(path: string, values: Record<string, string | number | boolean | undefined | null>): string {
  const given = Object.entries(values).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path;
}

export const segment = (name: string): string => encodeURIComponent(name).replaceAll("%3A", ":");
