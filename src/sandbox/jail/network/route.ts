import { lookup as systemLookup } from "node:dns";
import { isIP, type LookupFunction } from "node:net";
import type { AllowedAddress } from "../../../policy/network-access.js";

/** What a program asks the jail's proxy for: a plain HTTP request, or a tunnel. */
export type ProxyRequest = { url: string } | { host: string; port: string };

/** A connection that has passed its checks. */
export interface Route {
  url: URL;
  /** The error, where the name did not resolve here. The user's own proxy may still know it. */
  addresses: AllowedAddress[] | Error;
  /** Aborts when the request is out of time. */
  signal: AbortSignal | undefined;
}

/** The response that a dry run or a test returns in place of a real connection. */
export interface CannedResponse {
  status: number;
  statusText: string;
  headers: [string, string][];
  body: Uint8Array;
  /** Where redirects led. */
  redirectedTo?: string;
  /** What reading past the body throws. */
  fault?: Error;
}

/** Answers for the checked host with the checked addresses. Any other host is the user's own proxy. */
export function pinnedLookup(host: string, addresses: AllowedAddress[] | Error): LookupFunction {
  return (name, options, callback) => {
    if (name !== host) systemLookup(name, options, callback);
    else if (addresses instanceof Error) callback(addresses, []);
    else if (options.all)
      callback(
        null,
        addresses.map((address) => ({ address, family: isIP(address) })),
      );
    else callback(null, addresses[0] ?? "", isIP(addresses[0] ?? ""));
  };
}
