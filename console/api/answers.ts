import type { Facet } from "../../src/catalog/browse.js";
import type { Problem } from "../../src/contract/problem.js";
import type { Result } from "../../src/contract/result.js";
import type { Profile } from "../../src/history/profile.js";
import type { RunPage, RunTree } from "../../src/history/queries.js";
import type { GroupStats } from "../../src/history/stats.js";
import type { ApprovalStatus, describeContract } from "../../src/inspect/describe.js";
import type { Signer } from "../../src/packages/signing/signers.js";
import type { ParkedSummary, shownCall } from "../../src/storage/parked-table.js";
import type { ListedSkill } from "../../src/transports/http/routes/catalog.js";
import type { WorkflowStage } from "../../src/workflow/stages.js";

/* The bodies of the server's responses. The optional fields are mostly those that only the operator gets. */

export interface Whoami {
  operator: boolean;
  caller: string;
  version: string;
  workspace?: string;
}

export interface CatalogPage {
  skills: ListedSkill[];
  total: number;
  facets: Record<Facet, Record<string, number>>;
  problems: Problem[];
}

export type SkillPage = Omit<ReturnType<typeof describeContract>, "path"> & {
  digest: string;
  tool?: { name: string; wrapper?: string };
  instructions?: string;
  scripts?: string[];
  stages?: WorkflowStage[];
  path?: string;
  source?: string;
  signers?: Signer[];
  approval?: ApprovalStatus;
  /** Of this entry point alone. Another entry point of the skill may need more. */
  callApproval?: ApprovalStatus["state"];
  warnings?: Problem[];
};

export type RunsPage = RunPage & { parked: ParkedSummary[] };

export type Run = Pick<Result, "files" | "filesLeftOut"> & { filesExpireAt?: string } & Omit<
    RunTree,
    "environment" | "workspace"
  > &
  Partial<Pick<RunTree, "environment" | "workspace">> & { parked?: Partial<ReturnType<typeof shownCall>> };

export interface Stats {
  stats: GroupStats[];
  profile?: Profile;
}
