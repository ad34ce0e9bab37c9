export type { CallMock, DnsMock, ExecMock, FetchMock, LlmMock, MockError, ServiceMock } from "./case.js";
export { Harness, type HarnessOptions } from "./harness.js";
