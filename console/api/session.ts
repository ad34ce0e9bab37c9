import { useSyncExternalStore } from "react";

/* The token lasts as long as the tab. Lasting storage would hand it to the next program that serves on this port. */
const KEY = "skillcell-token";
const listeners = new Set<() => void>();

export const currentToken = (): string | null => sessionStorage.getItem(KEY);

export function setToken(token: string | null): void {
  if (token === null) sessionStorage.removeItem(KEY);
  else sessionStorage.setItem(KEY, token);
  for (const listener of listeners) listener();
}

/** From a printed link. A `+` in it is not a space. */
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
