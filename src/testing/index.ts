/* The entry point of `skillcell/testing`. `Harness` has an example, and `docs/testing.md` is the guide. */
export type { CallMock, DnsMock, ExecMock, FetchMock, LlmMock, MockError, ServiceMock } from "./case.js";
export { Harness, type HarnessOptions } from "./harness.js";
