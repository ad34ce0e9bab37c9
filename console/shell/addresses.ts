import { useSearchParams } from "wouter";
import { usePathname } from "wouter/use-browser-location";
import { segment, withQuery } from "../api/client.js";

/* `/skills` and `/runs` are the API's, so pages live under `/console`. */
export const to = {
  catalog: "/",
  skill: (name: string) => `/console/skills/${segment(name)}`,
  test: (name: string) => `/skills/${segment(name)}/test`,
  runs: (filter: Record<string, string | undefined> = {}) => withQuery("/console/runs", filter),
  run: (id: string) => `/console/runs/${segment(id)}`,
  dashboard: "/console/dashboard",
  stats: (skill: string, since?: string) => withQuery(`/console/dashboard/${segment(skill)}`, { since }),
};

/** One part of the path, from 1. The router's own parameters are only half decoded. */
export function usePathPart(at: number): string {
  return decodeURIComponent(usePathname().split("/")[at] ?? "");
}

type Query = Record<string, string | undefined>;

/** Filters live in the address, so that a link and the back button keep them. A change returns to the first page. */
export function useQuery(): [Query, (change: Query) => void] {
  const [params, setParams] = useSearchParams();
  const query = Object.fromEntries(params);
  const update = (change: Query) => {
    const next = Object.entries({ ...query, page: "", before: "", ...change }).filter(([, value]) => value);
    setParams(new URLSearchParams(next), { replace: !("page" in change || "before" in change) });
  };
  return [query, update];
}
