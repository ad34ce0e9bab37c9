import { type Invocation, typedReference } from "../command.js";

/**
 * Turns a typed skill into a reference. `npm:name` is first fetched into the store, and `invocation.setup` is
 * refreshed.
 */
export async function fetchedReference(invocation: Invocation<object>, typed: string): Promise<string> {
  if (!typed.startsWith("npm:")) return typedReference(typed, invocation.host);
  const [{ withInstaller }, { fetchToRun }] = await Promise.all([
    import("./session.js"),
    import("../../install/transient.js"),
  ]);
  const reference = await withInstaller(invocation, (installer) => fetchToRun(installer, typed), "user");
  invocation.setup = await invocation.host.setup();
  return reference;
}
