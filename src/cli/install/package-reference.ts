import { type Invocation, typedReference } from "../command.js";

/** What a command calls a skill by. `npm:name` is first fetched into the store, and the setup then knows it. */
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
