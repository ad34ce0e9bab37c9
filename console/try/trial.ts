import useSWR from "swr";
import { type Failure, toFailure } from "../../src/contract/errors.js";
import { post, segment, withQuery } from "../api/client.js";
import { follow, NO_EVENTS, type RunEvents } from "../api/events.js";

export interface Trial extends RunEvents {
  /** Set if the request itself failed, so that there is no run to report the error. */
  refusal?: Failure;
  isDry?: boolean;
}

/** State that survives moving to another page. It stays in memory, because an input may contain secrets. */
export function useRemembered<Value>(key: string): [Value | undefined, (value: Value) => void] {
  const { data, mutate } = useSWR<{ value: Value }>(key, null, { compare: Object.is });
  return [data?.value, (value) => mutate({ value }, { revalidate: false })];
}

interface Trials {
  trial: Trial | undefined;
  isRunning: boolean;
  start(body: string | FormData, options: { dryRun: boolean; record: boolean }): Promise<void>;
  cancel(): Promise<void>;
}

export function useTrials(reference: string): Trials {
  const [trial, setTrial] = useRemembered<Trial>(`trial of ${reference}`);
  return {
    trial,
    isRunning: trial !== undefined && !trial.result && !trial.refusal,
    async start(body, options) {
      let latest: Trial = NO_EVENTS;
      const show = (change: Partial<Trial>) => {
        latest = { ...latest, ...change };
        setTrial(latest);
      };
      show({ isDry: options.dryRun });
      const path = withQuery(`/skills/${segment(reference)}/execute`, options);
      await follow(path, { method: "POST", body }, show).catch((error) => show({ refusal: toFailure(error) }));
    },
    async cancel() {
      // A failure is ignored. The run has just ended or the server is gone, and the event stream shows either.
      await Promise.allSettled([post(`/runs/${trial?.usage?.id}/cancel`)]);
    },
  };
}
