import * as z from "zod";
import { type Action, KINDS, type Skill } from "../../contract/contract.js";
import { PERMISSION_KINDS } from "../../contract/permission.js";
import { nameProblem } from "../../contract/reference.js";
import { token } from "./messages.js";
import { PROTOCOL, SUBJECTS } from "./subjects.js";

const name = z.string().refine((text) => nameProblem(text) === undefined);
const schema = z.union([z.boolean(), z.record(z.string(), z.unknown())]).optional();
const kind = z.enum(PERMISSION_KINDS);
const amount = z.number().optional();

const actionShape = z.object({
  name: name.optional(),
  description: z.string(),
  input: schema,
  output: schema,
  permissions: z.array(z.object({ kind, target: z.string().optional() })),
  reaches: z.array(kind),
  /** JSON has no infinity. */
  limits: z.object({ memory: amount, cpu: amount, output: amount, timeout: z.number().nullable() }),
  confirm: z.boolean(),
  /** Whether the action can have no outside effect, and so is safe to send twice. */
  isRepeatable: z.boolean(),
  /** Set for a script skill's `exec`, which only some callers may use. */
  isExec: z.literal(true).optional(),
  /** A hash of the version, the schemas and `isRepeatable`. Workers with the same pin are interchangeable. */
  pin: token,
});

const skillShape = z.object({
  name,
  version: z.string(),
  description: z.string(),
  kind: z.enum(KINDS),
  digest: z.string(),
  triggers: z.array(z.string()),
  invokedBy: z.enum(["user", "model"]).optional(),
  owner: z.string().optional(),
  cost: z.number().nonnegative().optional(),
  actions: z.array(actionShape).min(1),
});

/** What a worker tells the others of its skills. `withheld` names those that wait for its operator's approval. */
export const advertShape = z.object({ skills: z.array(skillShape), withheld: z.array(name) });

/** A worker's heartbeat, with the hash of its advert. A message with no hash means that the worker is leaving. */
export const presenceShape = z.object({ v: z.literal(PROTOCOL), id: token, advert: token.optional() });

export type Advert = z.output<typeof advertShape>;
export type SkillAdvert = z.output<typeof skillShape>;
export type ActionAdvert = z.output<typeof actionShape>;

export type ServedAction = Action & Pick<ActionAdvert, "pin" | "isRepeatable">;

/** A worker's skill as the catalog shows it. */
export function servedSkill({ actions: adverts, digest, ...about }: SkillAdvert): Skill {
  const actions = adverts.map(
    (action): ServedAction => ({
      ...action,
      limits: JSON.parse(JSON.stringify(action.limits), (_key, value) => value ?? Number.POSITIVE_INFINITY),
      body: { kind: action.isExec ? "exec" : "remote" },
      dependencies: {},
      requirements: [],
      environment: {},
      engines: {},
    }),
  );
  const [main, named] = [actions.find((each) => !each.name), actions.filter((each) => each.name)];
  return {
    contract: { ...about, main, actions: named, allowedTools: [], uses: {} },
    path: SUBJECTS.call(about.name),
    scope: "worker",
    digest,
    sources: {},
    warnings: [],
  };
}
