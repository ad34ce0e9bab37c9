import { hostname } from "node:os";
import type { Service } from "@nats-io/services";
import type { Msg, Subscription } from "@nats-io/transport-node";
import { toolName } from "../../catalog/tool.js";
import { messageOf, SkillcellError } from "../../contract/errors.js";
import { Fingerprints } from "../../disk/fingerprints.js";
import { VERSION } from "../../disk/installation.js";
import { currentOffer, type ToolCatalog } from "../../inspect/tool-offer.js";
import type { Host } from "../../runtime/index.js";
import type { Advert } from "./advert.js";
import { advertHash, PRESENCE_MS } from "./directory.js";
import type { NatsFleet } from "./fleet.js";
import { loadServices } from "./library.js";
import type { Link } from "./link.js";
import { advertise } from "./own-advert.js";
import { PROTOCOL, QUEUE, SUBJECTS } from "./subjects.js";

const POLL_MS = 1000;
/** NATS reports a service's statistics in one message, which limits the number of endpoints. */
const BYTES_FOR_EACH_ENDPOINT = 320;

export interface CallRoute {
  skill: string;
  endpoint: string;
  /** Set if callers on this subject were told that the call is safe to send twice. */
  isRepeatable: boolean;
}

function routesOf({ skills }: Advert): Map<string, CallRoute> {
  const routes = new Map<string, CallRoute>();
  for (const { name, actions } of skills) {
    for (const { name: action, pin, isRepeatable } of actions) {
      const skill = action ? `${name}:${action}` : name;
      routes.set(SUBJECTS.call(skill), { skill, endpoint: toolName(skill), isRepeatable: false });
      routes.set(SUBJECTS.call(skill, pin), { skill, endpoint: `${toolName(skill)}-${pin}`, isRepeatable });
    }
  }
  return routes;
}

/** Keeps a worker's NATS service and its advert in step with the skills that are approved here. */
export class Advertiser {
  /** By subject. */
  routes = new Map<string, CallRoute>();
  readonly #host: Host;
  readonly #link: Link;
  readonly #id: string;
  readonly #take: (message: Msg, route: CallRoute) => void;
  #timers: NodeJS.Timeout[] = [];
  #advert = Buffer.alloc(0);
  #hash: string | undefined;
  #service: Service | undefined;
  #finders: Subscription[] = [];
  #seen: { offer: ToolCatalog; fingerprints: Fingerprints } | undefined;
  #polling: Promise<void> | undefined;
  #lastError: string | undefined;

  constructor(host: Host, { link, id }: NatsFleet, take: (message: Msg, route: CallRoute) => void) {
    this.#host = host;
    this.#link = link;
    this.#id = id;
    this.#take = take;
  }

  async start(): Promise<void> {
    const link = this.#link;
    link.listen(SUBJECTS.offer(this.#id), (message) => {
      const from = Number(message.string());
      message.respond(this.#advert.subarray(from, from + link.maxBytes));
    });
    await this.#refresh();
    await link.confirm();
    link.onReturn.add(() => this.#announce());
    this.#timers = [setInterval(() => this.#poll(), POLL_MS), setInterval(() => this.#announce(), PRESENCE_MS)];
  }

  /** Stops advertising. Calls that are already in transit are still accepted. */
  async stop(): Promise<void> {
    for (const timer of this.#timers) clearInterval(timer);
    await this.#polling;
    this.#hash = undefined;
    this.#announce();
    for (const finder of this.#finders) finder.unsubscribe();
    await this.#service?.stop();
  }

  get #presence(): string {
    return JSON.stringify({ v: PROTOCOL, id: this.#id, advert: this.#hash });
  }

  #announce(): void {
    this.#link.publish(SUBJECTS.presence, this.#presence);
  }

  #poll(): void {
    this.#polling ??= this.#refresh()
      .catch((error: unknown) => {
        if (this.#lastError !== messageOf(error)) this.#link.onError(messageOf(error));
        this.#lastError = messageOf(error);
      })
      .finally(() => {
        this.#polling = undefined;
      });
  }

  async #refresh(): Promise<void> {
    const offer = await currentOffer(this.#host);
    if (offer === this.#seen?.offer && this.#seen.fingerprints.unchanged()) return;
    const fingerprints = new Fingerprints();
    const advert = await advertise(this.#host, offer, fingerprints);
    const bytes = Buffer.from(JSON.stringify(advert));
    if (!bytes.equals(this.#advert)) await this.#publish(advert, bytes);
    this.#seen = { offer, fingerprints };
  }

  /** A service cannot drop an endpoint, so a new one starts before the old one stops. */
  async #publish(advert: Advert, bytes: Buffer<ArrayBuffer>): Promise<void> {
    const [link, routes] = [this.#link, routesOf(advert)];
    if (routes.size * BYTES_FOR_EACH_ENDPOINT > link.maxBytes)
      throw new SkillcellError(
        "resource_exhausted",
        `${routes.size / 2} entry points are too many for one service on ${link.name}.`,
        {
          hint: "Raise the server's `max_payload`, or share the skills among several workers.",
        },
      );
    const service = await new (await loadServices()).Svcm(link.connection as never).add({
      name: "skillcell",
      version: VERSION,
      queue: QUEUE,
      description: "Runs skills under their contracts.",
      metadata: { worker: this.#id, host: hostname() },
    });
    for (const [subject, route] of routes) {
      const handler = (_error: unknown, message: unknown) => this.#take(message as Msg, route);
      service.addEndpoint(route.endpoint, { subject, handler, metadata: { skill: route.skill } });
    }
    const sought = new Set([...advert.skills.map(({ name }) => name), ...advert.withheld].map(SUBJECTS.find));
    const answer = (message: Msg) => void message.respond(this.#presence);
    const finders = [SUBJECTS.rollCall, ...sought].map((subject) => link.listen(subject, answer));
    const earlier = this.#service;
    for (const finder of this.#finders) finder.unsubscribe();
    [this.#service, this.#finders, this.routes] = [service, finders, routes];
    [this.#advert, this.#hash] = [bytes, advertHash(bytes)];
    this.#announce();
    await earlier?.stop();
  }
}
