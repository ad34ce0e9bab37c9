import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

/** Undefined where no `chromium` is on the PATH. */
export const CHROMIUM = process.env.PATH.split(delimiter)
  .map((folder) => join(folder, "chromium"))
  .find(existsSync);

export const WIDTHS = { wide: { width: 1360, height: 860 }, narrow: { width: 390, height: 800 } };

export function launchBrowser() {
  if (!CHROMIUM) throw new Error("This needs `chromium` on the PATH.");
  return chromium.launch({ executablePath: CHROMIUM, args: ["--disable-gpu", "--disable-quic"] });
}
