import { Document, isMap, isNode, isScalar, visit, type YAMLMap } from "yaml";
import type { Guess } from "../../analysis/model.js";
import type { ProposedAction } from "./actions.js";

const HEADER = " Written by `skillcell adopt`, which read the scripts and did not run them. Check each guess.";

const commentOf = (text: string): string => ` ${text.replace(/[\p{Cc}\u2028\u2029]/gu, " ")}`;

function mark(node: unknown, guess: Guess | undefined): void {
  if (isNode(node) && guess) node.comment = commentOf(`Guess: ${guess.evidence}.`);
}

function annotate(action: YAMLMap, { protocol, stdin, permissions, notes }: ProposedAction): void {
  if (notes.length > 0) action.commentBefore = [...new Set(notes)].map(commentOf).join("\n");
  mark(action.get("protocol", true), protocol);
  mark(action.get("stdin", true), stdin);
  for (const [at, guess] of permissions.entries()) mark(action.getIn(["permissions", at], true), guess);
  if (permissions.length === 0) {
    mark(action.get("permissions", true), {
      value: "",
      evidence: "nothing shows a use of files, the network or variables",
    });
  }
}

function keysOf({ description, command, stdin, protocol, input, permissions }: ProposedAction): object {
  return {
    description,
    command,
    stdin: stdin?.value,
    protocol: protocol.value,
    input,
    permissions: permissions.map(({ value }) => value),
  };
}

/** The manifest, with the evidence for each guess beside it. An installed skill's contract has no version of its own. */
export function manifestText(proposals: ProposedAction[], version: string | undefined): string {
  const actions = new Map(proposals.map((proposal) => [proposal.name, keysOf(proposal)]));
  const document = new Document({ version, actions }, { aliasDuplicateObjects: false });
  document.commentBefore = HEADER;
  visit(document, {
    Seq(key, node, path) {
      const pair = path.at(-1);
      const name = pair && "key" in pair && isScalar(pair.key) ? pair.key.value : undefined;
      node.flow = typeof key === "number" || (name !== "command" && name !== "permissions") || node.items.length === 0;
    },
  });
  const written = document.get("actions");
  for (const [at, { key, value }] of (isMap(written) ? written.items : []).entries()) {
    if (isNode(key)) key.spaceBefore = at > 0;
    if (isMap(value) && proposals[at]) annotate(value, proposals[at]);
  }
  return document.toString({ lineWidth: 0, flowCollectionPadding: false });
}
