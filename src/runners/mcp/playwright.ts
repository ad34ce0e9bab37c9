import { homedir } from "node:os";
import { dirname, join } from "node:path";
import { findOnPath, isExecutable } from "../../disk/find-program.js";
import { realPath, statOf } from "../../disk/paths.js";
import { namesIn } from "../../packages/dependencies/python-environment.js";
import { compareReleases } from "../../packages/dependencies/python-versions.js";
import { installOf } from "../../sandbox/jail/files/programs.js";

/* Which browser there is differs from machine to machine, so it is found when Playwright's server starts, and is in no manifest. */

const IS_MAC = process.platform === "darwin";
/** The server starts Google Chrome unless it is told otherwise, and looks for it only here. */
const CHROME = IS_MAC ? "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome" : "/opt/google/chrome/chrome";
const CHANNELS = [dirname(CHROME), "/opt/google/chrome-beta", "/opt/microsoft/msedge"];
const CHOOSES_BROWSER =
  /^--(?:browser|executable-path|config|cdp-endpoint|endpoint)(?:=|$)|^PLAYWRIGHT_MCP_(?:BROWSER|EXECUTABLE_PATH|CONFIG|CDP_ENDPOINT)$/;

function newestChromium(downloads: string): string | undefined {
  const builds = namesIn(downloads)
    .flatMap((name) => /^chromium-(\d+)$/.exec(name)?.[1] ?? [])
    .sort(compareReleases);
  const folder = join(downloads, `chromium-${builds.at(-1)}`);
  return namesIn(folder)
    .map((name) => join(folder, name, "chrome"))
    .find(isExecutable);
}

/** The variables and folders with which the server finds a browser. `variables` names those that its entry sets. */
export function browserFor(args: string[], variables: string[]): { env: Record<string, string>; readable: string[] } {
  const downloads =
    process.env.PLAYWRIGHT_BROWSERS_PATH || join(homedir(), IS_MAC ? "Library/Caches" : ".cache", "ms-playwright");
  const isChosen = [...args, ...variables].some((word) => CHOOSES_BROWSER.test(word)) || isExecutable(CHROME);
  // Ubuntu's `chromium` is a snap, which cannot start in a jail, so Playwright's own download comes first.
  const other = isChosen
    ? undefined
    : (newestChromium(downloads) ?? findOnPath("chromium") ?? findOnPath("chromium-browser"));
  const folders = [downloads, ...(IS_MAC ? installOf(CHROME) : CHANNELS), ...(other ? installOf(realPath(other)) : [])];
  return {
    env: {
      // Chromium's own sandbox needs user namespaces, which a jail does not allow. The jail confines the browser instead.
      PLAYWRIGHT_MCP_SANDBOX: "false",
      ...(other && { PLAYWRIGHT_MCP_EXECUTABLE_PATH: other }),
      ...(statOf(downloads) && { PLAYWRIGHT_BROWSERS_PATH: downloads }),
    },
    readable: folders.filter((path) => statOf(path)),
  };
}
