import { stringify } from "smol-toml";
import { type Client, commandKeys } from "../../authoring/servers/clients.js";

/** The configuration that makes an agent start the combined server, as data and as the text of the agent's file. */
export function clientConfig(
  client: Client,
  words: string[],
  more: Record<string, unknown>,
): { data: object; text: string } {
  const entry = {
    ...(client.localType && { type: client.localType }),
    ...commandKeys(client, words),
    ...more,
    // Copilot CLI offers only the tools that an entry lists.
    ...(client.name === "github-copilot" && { tools: ["*"] }),
  };
  const data = { [client.table]: { skillcell: entry } };
  return { data, text: client.syntax === "toml" ? stringify(data) : JSON.stringify(data, undefined, 2) };
}
