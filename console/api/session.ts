import { useSyncExternalStore } from "react";

/* The token is in `sessionStorage`. In `localStorage`, the next program to serve on this port could read it. */
const KEY = "skillcell-token";
const listeners = new Set<() => void>();

export const currentToken = (): string | null => sessionStorage.getItem(KEY);

export function setToken(token: string | null): void {
  if (token === null) sessionStorage.removeItem(KEY);
  else sessionStorage.setItem(KEY, token);
  for (const listener of listeners) listener();
}

/** Reads the token from the link that `serve` prints. A `+` in a token is not a space. */
export function tokenIn(link: string): string | null {
  const [, fragment = ""] = link.split(/#(.*)/);
  return new URLSearchParams(fragment.replaceAll("+", "%2B")).get("token");
}

export function takeTokenFromAddress(): void {
  const token = tokenIn(location.hash);
  if (token === null) return;
  history.replaceState(null, "", location.pathname + location.search);
  setToken(token);
}

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export function useToken(): string | null {
  return useSyncExternalStore(subscribe, currentToken);
}
