import useSWR from "swr";
import { type Failure, toFailure } from "../../src/contract/errors.js";
import { post, segment, withQuery } from "../api/client.js";
import { follow, NO_EVENTS, type RunEvents } from "../api/events.js";

export interface Trial extends RunEvents {
  /** A fault of the request, where no run could tell of it. */
  refusal?: Failure;
  isDry?: boolean;
}

/** State that outlasts a visit to another page. It is never stored, since an input may hold secrets. */
export function useRemembered<Value>(key: string): [Value | undefined, (value: Value) => void] {
  const { data, mutate } = useSWR<{ value: Value }>(key, null, { compare: Object.is });
  return [data?.value, (value) => mutate({ value }, { revalidate: false })];
}

interface Trials {
  trial: Trial | undefined;
  isRunning: boolean;
  start(input: unknown, options: { dryRun: boolean; record: boolean }): Promise<void>;
  cancel(): Promise<void>;
}

export function useTrials(reference: string): Trials {
  const [trial, setTrial] = useRemembered<Trial>(`trial of ${reference}`);
  return {
    trial,
    isRunning: trial !== undefined && !trial.result && !trial.refusal,
    async start(input, options) {
      let latest: Trial = NO_EVENTS;
      const show = (change: Partial<Trial>) => {
        latest = { ...latest, ...change };
        setTrial(latest);
      };
      show({ isDry: options.dryRun });
      const path = withQuery(`/skills/${segment(reference)}/execute`, options);
      await follow(path, { method: "POST", body: JSON.stringify(input) }, show).catch((error) =>
        show({ refusal: toFailure(error) }),
      );
    },
    async cancel() {
      // A run that has just ended cannot be cancelled, and a server that is gone ends its events. Both show by themselves.
      await Promise.allSettled([post(`/runs/${trial?.usage?.id}/cancel`)]);
    },
  };
}
