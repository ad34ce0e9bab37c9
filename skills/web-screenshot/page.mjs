import { setTimeout as sleep } from "node:timers/promises";
import { Failure } from "./failure.mjs";

/**
 * @typedef {import("./browser.mjs").Browser} Browser
 * @typedef {{ status: number }} Response
 * @typedef {{ result: { value?: unknown }, exceptionDetails?: object }} Evaluation
 */

const POLL_MS = 50;
/** The header of an answer that the proxy gave in the server's place. */
const PROXY_ERROR = "x-skillcell-error";
const TUNNEL_FAILED = "net::ERR_TUNNEL_CONNECTION_FAILED";

/**
 * @param {string} url
 * @param {string} [reason] The proxy's error code, or Chromium's.
 * @returns {Failure}
 */
function unreachable(url, reason) {
  const { origin } = new URL(url);
  const hint = `\`--allow network:${origin}\` opens it.`;
  if (reason === "permission_denied") return new Failure("not_granted", `\`${origin}\` was not granted.`, { hint });
  return new Failure("load_failed", `Cannot load \`${origin}\`: ${reason}.`, {
    hint: reason === TUNNEL_FAILED ? `It is down, or was not granted. ${hint}` : undefined,
    retryable: reason !== TUNNEL_FAILED && !reason?.includes("CERT"),
  });
}

/** One tab, whose every request goes through the jail's proxy. */
export class Page {
  /** @type {Set<string>} */
  blocked = new Set();
  /** @type {Response | undefined} The answer that the tab shows. */
  response;
  #browser;
  #session = "";
  /** @type {Failure | undefined} */
  #failure;

  /** @param {Browser} browser */
  constructor(browser) {
    this.#browser = browser;
  }

  /** @param {{ width: number, height: number }} size */
  async open({ width, height }) {
    const browser = this.#browser;
    const proxy = process.env.HTTP_PROXY;
    // Chromium leaves loopback addresses out of a proxy unless it is told otherwise.
    const route = proxy ? { proxyServer: new URL(proxy).host, proxyBypassList: "<-loopback>" } : {};
    const { browserContextId } = await browser.send("Target.createBrowserContext", route);
    await browser.send("Browser.setDownloadBehavior", { behavior: "deny", browserContextId });
    const { targetId } = await browser.send("Target.createTarget", { url: "about:blank", browserContextId });
    this.#session = (await browser.send("Target.attachToTarget", { targetId, flatten: true })).sessionId ?? "";
    this.#listen(targetId);
    await this.#send("Page.enable");
    await this.#send("Network.enable");
    if (proxy && new URL(proxy).password) await this.#logIn(new URL(proxy));
    await this.#send("Emulation.setDeviceMetricsOverride", { width, height, deviceScaleFactor: 1, mobile: false });
  }

  /**
   * @param {string} url
   * @param {AbortSignal} signal
   */
  async load(url, signal) {
    const { errorText } = await this.#send("Page.navigate", { url });
    if (errorText) throw this.#failure ?? unreachable(url, errorText);
    await this.#until('document.readyState === "complete" && document.fonts.status === "loaded"', signal);
  }

  /**
   * @param {string} selector
   * @param {AbortSignal} signal
   */
  async waitFor(selector, signal) {
    const matches = `[...document.querySelectorAll(${JSON.stringify(selector)})]`;
    if ((await this.#evaluate(`${matches}.length`)).exceptionDetails)
      throw new Failure("invalid_selector", `\`${selector}\` is not a CSS selector.`);
    await this.#until(`${matches}.some((each) => each.checkVisibility({ visibilityProperty: true }))`, signal);
  }

  /** @returns {Promise<{ png: Buffer, url: string, title: string }>} */
  async photograph() {
    const { data = "" } = await this.#send("Page.captureScreenshot", { format: "png" });
    const url = String((await this.#evaluate("location.href")).result.value);
    const title = String((await this.#evaluate("document.title")).result.value);
    if (this.#failure) throw this.#failure;
    return { png: Buffer.from(data, "base64"), url, title };
  }

  /**
   * Chromium takes no password in a proxy's address. It gets this one when the proxy asks, and never for a site.
   * @param {URL} proxy
   */
  #logIn({ username, password }) {
    /** @type {(method: string, params: object) => void} */
    const answer = (method, params) => {
      this.#send(method, params).catch((error) => {
        // The page may have dropped the request meanwhile.
        if (!(error instanceof Failure)) throw error;
      });
    };
    this.#browser
      .on("Fetch.requestPaused", ({ requestId }) => answer("Fetch.continueRequest", { requestId }))
      .on("Fetch.authRequired", ({ requestId, authChallenge }) => {
        const login = { response: "ProvideCredentials", username, password };
        const authChallengeResponse = authChallenge.source === "Proxy" ? login : { response: "CancelAuth" };
        answer("Fetch.continueWithAuth", { requestId, authChallengeResponse });
      });
    return this.#send("Fetch.enable", { handleAuthRequests: true });
  }

  /** @param {string | undefined} tab */
  #listen(tab) {
    /** @type {Map<string, { url: string, isMain: boolean }>} */
    const requests = new Map();
    /** @type {(id: string, reason: string, isProxys: boolean) => void} */
    const failed = (id, reason, isProxys) => {
      const request = requests.get(id);
      if (request && isProxys) this.blocked.add(new URL(request.url).origin);
      if (request?.isMain) this.#failure ??= unreachable(request.url, reason);
    };
    this.#browser
      .on("Network.requestWillBeSent", ({ requestId, request, type, frameId }) =>
        requests.set(requestId, { url: request.url, isMain: type === "Document" && frameId === tab }),
      )
      .on("Network.responseReceivedExtraInfo", ({ requestId, headers }) => {
        const reason = headers[PROXY_ERROR];
        if (reason) failed(requestId, reason, true);
      })
      .on("Network.responseReceived", ({ requestId, response }) => {
        const reason = response.headers[PROXY_ERROR];
        if (reason) failed(requestId, reason, true);
        else if (requests.get(requestId)?.isMain) this.response = response;
      })
      .on("Network.loadingFailed", ({ requestId, errorText, canceled }) => {
        if (!canceled) failed(requestId, errorText, errorText === TUNNEL_FAILED);
      })
      .on("Page.javascriptDialogOpening", () =>
        this.#send("Page.handleJavaScriptDialog", { accept: false }).catch((error) => console.error(error.message)),
      );
  }

  /**
   * @param {string} condition
   * @param {AbortSignal} signal
   */
  async #until(condition, signal) {
    while (!this.#failure) {
      // Evaluation fails briefly while a page navigates.
      const answer = await this.#evaluate(condition).catch((error) => {
        if (!/context|navigated/i.test(error.message)) throw error;
      });
      if (answer?.result.value === true) return;
      await sleep(POLL_MS, undefined, { signal });
    }
    throw this.#failure;
  }

  /**
   * @param {string} expression
   * @returns {Promise<Evaluation>}
   */
  #evaluate(expression) {
    return this.#browser.send("Runtime.evaluate", { expression, returnByValue: true }, this.#session);
  }

  /**
   * @param {string} method
   * @returns {Promise<Record<string, string>>}
   */
  #send(method, params = {}) {
    return this.#browser.send(method, params, this.#session);
  }
}
