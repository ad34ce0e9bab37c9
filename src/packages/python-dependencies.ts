import { join } from "node:path";
import { SkillcellError } from "../contract/errors.js";
import { sha256, writeAtomically } from "../disk/files.js";
import { realPath } from "../disk/paths.js";
import { installOnce, runInstaller } from "./installer.js";

/** A wheel is only unpacked. Anything else would run its own build script on the host. */
const FLAGS = [
  "--only-binary=:all:",
  "--no-input",
  "--disable-pip-version-check",
  "--no-warn-script-location",
  "--quiet",
];

function installError(said: string, python: string): SkillcellError {
  if (said.includes("No module named pip")) {
    return new SkillcellError(
      "requirement_missing",
      `\`${python}\` has no pip to install the skill's dependencies with.`,
      {
        hint: "Install it: `sudo apt install python3-pip`, or `python3 -m ensurepip`.",
      },
    );
  }
  const isOffline = /NewConnectionError|ConnectTimeout|ProxyError|SSLError|Retrying/.test(said);
  const reason =
    said
      .match(/^ERROR: .*/gm)
      ?.slice(0, 3)
      .join(" ")
      .replaceAll("ERROR: ", "") ?? said.slice(0, 500);
  return new SkillcellError(
    isOffline ? "unavailable" : "requirement_missing",
    `Cannot install the skill's dependencies: ${reason}`,
    {
      hint: isOffline
        ? "Check the network and your pip settings."
        : "Check their names and versions. Only wheels are installed, never a source package.",
      retryable: isOffline,
    },
  );
}

/** Installs a set of requirements once for each interpreter, with the user's pip settings. Gives the folder to import from. */
export async function installWheels(
  requirements: string[],
  python: string,
  home: string,
  signal: AbortSignal,
): Promise<string> {
  const key = sha256(JSON.stringify([python, realPath(python), requirements.toSorted()])).slice(0, 32);
  const folder = await installOnce(join(home, "dependencies", "python", key), async (staging) => {
    writeAtomically(join(staging, "requirements.txt"), requirements.join("\n"));
    const command = [
      python,
      "-E",
      "-m",
      "pip",
      "install",
      ...FLAGS,
      "--no-user",
      "--target",
      "packages",
      "-r",
      "requirements.txt",
    ];
    const said = await runInstaller(command, staging, { ...process.env, PIP_REQUIRE_VIRTUALENV: "0" }, signal);
    if (said !== undefined) throw installError(said, python);
  });
  return join(folder, "packages");
}
