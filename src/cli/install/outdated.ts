import { outdated } from "../../install/update.js";
import type { Invocation, Report } from "../command.js";
import { sayFailure, table } from "../terminal.js";
import { inEachScope } from "./session.js";

export async function listOutdated(invocation: Invocation<object>): Promise<Report> {
  const found = await inEachScope(invocation, outdated);
  const [skills, failures] = [found.flatMap((each) => each.outdated), found.flatMap((each) => each.failures)];
  const rows = skills.map(({ name, current, wanted, latest, scope, source }) => [
    name,
    current,
    wanted,
    latest,
    scope,
    source,
  ]);
  const none = failures.length > 0 ? "" : "Everything is up to date.";
  const remarks = () => {
    for (const each of failures) sayFailure(each);
  };
  const text = rows.length > 0 ? table([["NAME", "CURRENT", "WANTED", "LATEST", "SCOPE", "SOURCE"], ...rows]) : none;
  return { data: { skills, problems: failures }, text, remarks, failure: failures[0] };
}
