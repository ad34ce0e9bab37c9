import { isGrpcServiceError, NamespaceNotFoundError, WorkflowNotFoundError } from "@temporalio/client";
import { messageOf, SkillcellError } from "../../../contract/errors.js";
import type { Address } from "../address.js";

const GRPC = { invalidArgument: 3, notFound: 5, permissionDenied: 7, unauthenticated: 16 };

function causesOf(error: unknown): unknown[] {
  return error instanceof Error && error.cause ? [error, ...causesOf(error.cause)] : [error];
}

/**
 * Converts an error of Temporal's libraries to a coded error. It is retryable if the server may only be unreachable.
 */
export function codedErrorOf(error: unknown, { text, namespace }: Address): SkillcellError {
  const causes = causesOf(error);
  const own = causes.find((each) => each instanceof SkillcellError);
  if (own) return own;
  const grpc = causes.find(isGrpcServiceError);
  const reason = (grpc?.details ?? messageOf(causes.at(-1))).replace(/\.?\s*(?:Resolution note:\s*)?$/, "");
  if (error instanceof WorkflowNotFoundError)
    return new SkillcellError("not_found", `Temporal at ${text} has no run \`${error.workflowId.slice(0, 100)}\`.`, {
      hint: "It removes a run some time after its end. `skillcell runs list --temporal …` shows those that it has.",
    });
  if (error instanceof NamespaceNotFoundError || (grpc?.code === GRPC.notFound && /^namespace/i.test(reason)))
    return new SkillcellError("not_found", `Temporal at ${text} has no namespace \`${namespace}\`.`, {
      hint: `Make it with \`temporal operator namespace create -n ${namespace}\`.`,
    });
  if (grpc?.code === GRPC.unauthenticated || grpc?.code === GRPC.permissionDenied)
    return new SkillcellError("unauthenticated", `Temporal at ${text} refused this process: ${reason}.`, {
      hint: "Check `TEMPORAL_API_KEY`, or the client certificate.",
    });
  if (grpc?.code === GRPC.invalidArgument)
    return new SkillcellError("usage", `Temporal refused the request: ${reason}.`);
  return new SkillcellError("unavailable", `Temporal at ${text} cannot be used: ${reason}.`, {
    hint: "Check the address, and that the server is up. `temporal server start-dev` starts one for development.",
    retryable: true,
  });
}
