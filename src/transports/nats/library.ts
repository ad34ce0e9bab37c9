import { SkillcellError, systemCode } from "../../contract/errors.js";

const INSTALL = "npm install @nats-io/transport-node@3 @nats-io/obj@3 @nats-io/services@^3.0.0-25";

async function peer<Module>(name: string, loading: Promise<Module>): Promise<Module> {
  try {
    return await loading;
  } catch (error) {
    if (!systemCode(error)?.endsWith("MODULE_NOT_FOUND")) throw error;
    throw new SkillcellError("requirement_missing", `\`--nats\` needs \`${name}\`, which is not installed.`, {
      hint: `Run \`${INSTALL}\` where Skillcell is installed, with \`-g\` if that is global.`,
      details: { requirement: name },
    });
  }
}

export const loadClient = () => peer("@nats-io/transport-node", import("@nats-io/transport-node"));
export async function loadObjects(): Promise<typeof import("@nats-io/obj")> {
  const objects = await peer("@nats-io/obj", import("@nats-io/obj"));
  // By default the library hashes each object in JavaScript, which is most of the time that a large one takes.
  objects.setSha256Backend("native");
  return objects;
}
export const loadServices = () => peer("@nats-io/services", import("@nats-io/services"));

export type Client = Awaited<ReturnType<typeof loadClient>>;
