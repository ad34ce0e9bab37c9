import { homedir } from "node:os";
import { join } from "node:path";

const REACHES_REGISTRY = /^(?:npm_config_(?:registry|cafile|userconfig)|NODE_EXTRA_CA_CERTS|(?:https?|no)_proxy)$/i;

/**
 * The variables with which npm reaches its registry on this machine, for a test that installs public packages.
 * `isolate.ts` loads this file before it removes them.
 */
export const REGISTRY_SETTINGS = {
  npm_config_userconfig: join(homedir(), ".npmrc"),
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => REACHES_REGISTRY.test(name))),
};
