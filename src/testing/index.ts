export type { CallMock, DnsMock, ExecMock, FetchMock, MockError } from "./case.js";
export { Harness, type HarnessOptions } from "./harness.js";
