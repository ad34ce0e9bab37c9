import { isPathReference } from "../../contract/reference.js";
import { signersInWords } from "../../packages/signing/signers.js";
import { type Command, typedReference } from "../command.js";
import { type InstallFlags, SCOPE_FLAGS } from "../install/flags.js";
import { sayFailure, table } from "../terminal.js";

export const verify: Command<InstallFlags> = {
  name: "verify",
  args: "[skills...]",
  summary: "Check every installed skill against its digest, and every signature against your keys.",
  flags: SCOPE_FLAGS,
  async run(invocation) {
    const { host, setup, args } = invocation;
    const { inEachScope, withInstaller } = await import("../install/session.js");
    const { verifyEntry, verifyScope } = await import("../../install/verify.js");
    const isWanted = (name: string) => args.length === 0 || args.includes(name);
    const skills = (await inEachScope(invocation, (installer) => verifyScope(installer, isWanted))).flat();
    for (const typed of args.filter((each) => isPathReference(each) || !skills.some(({ name }) => name === each))) {
      const entry = await setup.catalog.locate(typedReference(typed, host));
      skills.push(await withInstaller(invocation, (installer) => verifyEntry(installer, entry)));
    }
    const failures = skills.flatMap(({ error }) => error ?? []);
    const rows = skills.map(({ name, scope, signers, error }) => [
      error?.code ?? "ok",
      name,
      scope,
      error ? "" : signersInWords(signers),
    ]);
    const remarks = () => {
      for (const failure of failures) sayFailure(failure);
    };
    const [failure] = failures;
    return {
      data: { ok: !failure, skills, error: failure },
      text: table(rows) || "Nothing here is installed or signed.",
      remarks,
      failure,
    };
  },
};
