import { expect, test } from "vitest";
import { parsePermission } from "../../src/contract/permission.js";
import { allowedAddress, allowedUrl } from "../../src/policy/network-access.js";

/** Whether a grant lets a URL be reached at an address. Nothing is sent. */
function reaches(permission, url, address = "93.184.216.34", denial?) {
  const grant = {
    permissions: parsePermission(permission),
    denials: denial ? parsePermission(denial, "denial") : [],
    originLists: [],
  };
  try {
    return allowedAddress(grant, allowedUrl(grant, new URL(url)), address) === address;
  } catch (error) {
    expect(error.code).toBe("permission_denied");
    return false;
  }
}

test.for([
  ["network:https://api.example.com", "https://API.example.com.:443/x", true],
  ["network:https://api.example.com", "http://api.example.com", false],
  ["network:https://api.example.com", "https://api.example.com:8443", false],
  ["network:https://api.example.com", "https://api.example.com.evil.test", false],
  ["network:https://api.example.com", "https://api.example.com@evil.test", false],
  ["network:https://*.example.com", "https://a.b.example.com", true],
  ["network:https://*.example.com", "https://example.com", false],
  ["network:https://*.example.com", "https://badexample.com", false],
  ["network:https://bücher.example", "https://xn--bcher-kva.example", true],
  ["network:https://*", "http://example.com", false],
  ["network", "http://example.com:8080", true],
  ["network", "tcp://example.com:5432", false],
  ["network:tcp://example.com:5432", "tcp://example.com:5432", true],
])("%s and %s: %s", ([permission, url, expected]) => expect(reaches(permission, url)).toBe(expected));

const NOT_PUBLIC = [
  ...[
    "127.0.0.1",
    "127.8.8.8",
    "0.0.0.0",
    "10.0.0.1",
    "172.16.0.1",
    "192.168.1.1",
    "100.64.0.1",
    "169.254.169.254",
    "224.0.0.1",
    "168.63.129.16",
  ],
  ...[
    "::1",
    "::",
    "fe80::1",
    "fd00::1",
    "::ffff:127.0.0.1",
    "::ffff:a9fe:a9fe",
    "64:ff9b::7f00:1",
    "2002:7f00:1::",
    "fec0::1",
    "::7f00:1",
  ],
];

test.for(NOT_PUBLIC)("no wildcard covers %s, written or resolved", (address) => {
  const literal = `https://${address.includes(":") ? `[${address}]` : address}`;
  for (const permission of ["network", "network:https://*", "network:https://*.example.com"]) {
    expect([reaches(permission, "https://a.example.com", address), reaches(permission, literal)]).toEqual([
      false,
      false,
    ]);
  }
  expect(reaches(`network:${literal}`, literal, address)).toBe(true);
});

test.for(["http://2130706433", "http://0x7f.1", "http://127.1", "http://localhost.", "http://a.localhost"])(
  "%s is this machine",
  (url) => {
    expect(reaches("network", url)).toBe(false);
  },
);

test("a named host may be private, but is not this machine or a metadata service", () => {
  const at = (address) => reaches("network:https://wiki.corp", "https://wiki.corp", address);
  expect(["10.1.2.3", "2606:4700::1", "127.0.0.1", "169.254.169.254", "fd00:ec2::254"].map(at)).toEqual([
    true,
    true,
    false,
    false,
    false,
  ]);
  expect(reaches("network:http://localhost:3000", "http://localhost:3000", "::1")).toBe(true);
});

test("a denial holds for each port, and for an address behind any name", () => {
  expect(reaches("network", "https://a.example.org:8443", undefined, "network:https://*.example.org")).toBe(false);
  expect(reaches("network", "https://example.com", "93.184.216.34", "network:https://93.184.216.34")).toBe(false);
});
