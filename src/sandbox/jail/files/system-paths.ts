import { lstatSync, readdirSync, readlinkSync } from "node:fs";
import { statOf } from "../../../disk/paths.js";
import type { Mount } from "../backends/backend.js";

export const LIBRARY_FOLDERS = ["/usr", "/lib", "/lib32", "/lib64", "/nix/store"];
export const PROGRAM_FOLDERS =
  process.platform === "darwin"
    ? [
        "/usr",
        "/bin",
        "/sbin",
        "/System",
        "/Library/Developer",
        "/Library/Frameworks",
        "/Library/Fonts",
        "/opt/homebrew",
      ]
    : [...LIBRARY_FOLDERS, "/bin", "/sbin"];

/** `/etc` also holds password hashes, keys and registry tokens, so only what programs need to start is taken from it. */
const SETTINGS =
  /^(?:alternatives|ld\.so\.cache|passwd|group|localtime|os-release|mime\.types|protocols|services|fonts|crypto-policies|perl|python3\.\d+|java-.*|chromium(?:\.d)?|texmf|papersize|ImageMagick-\d|libreoffice|timezone|locale\.alias|magic|matplotlibrc|terminfo|ghostscript|R)$/;
const DATA = [
  ...[
    "/etc/ssl/certs",
    "/etc/ssl/cert.pem",
    "/etc/ssl/openssl.cnf",
    "/etc/pki/tls/certs",
    "/etc/pki/ca-trust/extracted",
  ],
  ...[
    "/etc/ca-certificates/extracted",
    "/var/cache/fontconfig",
    "/var/lib/texmf",
    "/var/lib/ghostscript",
    "/var/lib/libreoffice",
  ],
];

/** A link at the top, such as `/bin`, stays a link. */
export function mountsOf(folders: string[]): Mount[] {
  return folders.flatMap((path): Mount[] => {
    const stats = statOf(path, lstatSync);
    if (!stats) return [];
    return [stats.isSymbolicLink() ? { path, access: "link", target: readlinkSync(path) } : { path, access: "read" }];
  });
}

/** The settings in an `etc` folder that programs need: the system's, or that of an install such as a conda environment. */
export function settingsIn(folder: string): string[] {
  return readdirSync(folder)
    .filter((name) => SETTINGS.test(name))
    .map((name) => `${folder}/${name}`);
}

let known: Mount[] | undefined;

export function systemMounts(): Mount[] {
  if (known) return known;
  const files = [...settingsIn("/etc"), ...DATA].filter((path) => statOf(path));
  known = [...mountsOf(PROGRAM_FOLDERS), ...files.map((path): Mount => ({ path, access: "read" }))];
  return known;
}
