import { dirname, join } from "node:path";
import { isExecutable } from "../../../../disk/find-program.js";
import { realPath, statOf } from "../../../../disk/paths.js";
import type { Mount } from "../backend.js";

/* What programs need of macOS, beyond the folders that hold them. */

const READABLE = [
  ...["ssl", "hosts", "passwd", "group", "protocols", "services", "apache2/mime.types"].map(
    (name) => `/private/etc/${name}`,
  ),
  ...["/private/var/db/timezone", "/private/var/db/dyld", "/private/var/select"],
  ...["/Library/Apple", "/Library/Java", "/Library/Perl", "/Library/Python", "/Library/Ruby"],
  // Xcode's tools refuse to start unless they can read that its licence was accepted.
  "/Library/Preferences/com.apple.dt.Xcode.plist",
];
/** These lie within the system's folders, but hold the user's data: the whole data volume, and Homebrew's databases and logs. */
const CLOSED = ["/System/Volumes/Data", "/opt/homebrew/var", "/usr/local/var"];
/** `xcode-select` writes the first two, which only root can change. The others are its defaults. */
const DEVELOPER_FOLDERS = [
  "/var/select/developer_dir",
  "/var/db/xcode_select_link",
  "/Applications/Xcode.app/Contents/Developer",
  "/Library/Developer/CommandLineTools",
];
const SHIMS = ["python3", "pip3", "git"];

/** The folder of Xcode or of the Command Line Tools to which Apple's shims in `/usr/bin` hand over. */
export function developerFolder(root = "/"): string | undefined {
  const found = DEVELOPER_FOLDERS.map((path) => join(root, path)).find((path) => statOf(join(path, "usr/bin")));
  return found && realPath(found);
}

/** The real program behind each shim, by name. */
export function programsBehindShims(developer: string | undefined): Map<string, string> {
  const paths = developer ? SHIMS.map((name): [string, string] => [name, join(developer, "usr/bin", name)]) : [];
  return new Map(paths.filter(([, path]) => isExecutable(path)));
}

export function macosMounts(developer: string | undefined): Mount[] {
  // Xcode's tools load frameworks from elsewhere in its bundle.
  const tools = developer?.endsWith(".app/Contents/Developer") ? dirname(dirname(developer)) : developer;
  return [
    ...[...READABLE, ...(tools ? [tools] : [])].map((path): Mount => ({ path, access: "read" })),
    ...CLOSED.map((path): Mount => ({ path, access: "hidden", isFolder: true })),
  ];
}
