import { notASource, PACKAGE_NAME, registryUrl } from "../address.js";
import type { SourceKind } from "../source.js";

export const npmKind: SourceKind = {
  read(text, { registry }) {
    if (!/^(?:npm:|@)/.test(text)) return undefined;
    const [, location = "", ref] = /^(?:npm:)?(@?[^@]+)(?:@(.+))?$/.exec(text) ?? [];
    if (!PACKAGE_NAME.test(location)) throw notASource(text);
    return { text, source: { type: "npm", location, ref, registry: registry && registryUrl(registry) } };
  },

  async open({ source }, { signal, releasedBefore }) {
    const { Registry } = await import("../registry.js");
    const registry = new Registry(source.registry, source.location, signal);
    return releasedBefore === undefined ? registry.open(source) : registry.openBefore(source, releasedBefore);
  },

  isLocal: () => false,
};
