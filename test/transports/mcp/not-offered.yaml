# The scenarios and checks of the MCP conformance suite that do not pass, each under its reason.
# The suite fails if one of these starts to pass, or if any other does not.
server:
  # A skill cannot ask the client for a model, for its roots, or for anything but a confirmation.
  - tools-call-sampling
  - tools-call-elicitation
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
  - input-required-result-basic-elicitation
  - input-required-result-basic-sampling
  - input-required-result-basic-list-roots
  - input-required-result-multiple-input-requests
  - input-required-result-multi-round
  - input-required-result-non-tool-request
  - input-required-result-capability-check
  - input-required-result-ignore-extra-params
  # No call needs a capability of the client's: one that cannot be confirmed is parked.
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400
  # These need a tool that changes the catalog, which no skill may. mcp.test.ts changes it from outside.
  - server-stateless:sep-2575-server-sends-prompts-list-changed-on-subscription
  - server-stateless:sep-2575-server-sends-tools-list-changed-on-subscription
  # These read fixed `test://` addresses, and resources here are `skill://` and `skillcell://`.
  - resources-read-text
  - resources-read-binary
  - resources-templates-read
  # Changes are told for the whole list, and not for one resource.
  - resources-subscribe
  - resources-unsubscribe
  # A prompt is a skill's instructions: text, with no arguments to fill in or complete.
  - prompts-get-with-args
  - prompts-get-embedded-resource
  - prompts-get-with-image
  - completion-complete
  # A stream cannot be resumed, since a client that leaves cancels its call.
  - server-sse-polling:server-sse-priming-event
  - server-sse-polling:server-sse-retry-field
  # Arguments are not mirrored in headers.
  - http-custom-header-server-validation
  # The tasks extension is not offered. Long work is polled over HTTP, with `Prefer: respond-async`.
  - tasks-lifecycle
  - tasks-capability-negotiation
  - tasks-wire-fields
  - tasks-request-state-removal
  - tasks-mrtr-input
  - tasks-request-headers
  - tasks-dispatch-and-envelope
  - tasks-required-task-error
  - tasks-mrtr-composition
