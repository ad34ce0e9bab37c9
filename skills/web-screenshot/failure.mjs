/** An error that the caller can act on. */
export class Failure extends Error {
  /**
   * @param {string} type
   * @param {string} message
   * @param {{ hint?: string, retryable?: boolean }} more
   */
  constructor(type, message, more = {}) {
    super(message);
    this.error = { type, message, ...more };
  }
}
