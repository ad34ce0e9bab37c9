import { defaultPayloadConverter, type Payload, type PayloadConverter } from "@temporalio/workflow";

const JSON_TEXT = "json/plain";
const encode = (text: string): Uint8Array => new TextEncoder().encode(text);
const decode = (bytes: Uint8Array | null | undefined): string => new TextDecoder().decode(bytes ?? undefined);

/**
 * Writes Temporal's usual JSON payloads. The default converter encodes UTF-8 in JavaScript, which is too slow for large
 * outputs.
 */
export const payloadConverter: PayloadConverter = {
  toPayload: (value) =>
    value === undefined
      ? defaultPayloadConverter.toPayload(value)
      : { metadata: { encoding: encode(JSON_TEXT) }, data: encode(JSON.stringify(value)) },
  fromPayload: <Value>(payload: Payload): Value =>
    decode(payload.metadata?.encoding) === JSON_TEXT
      ? JSON.parse(decode(payload.data))
      : defaultPayloadConverter.fromPayload(payload),
};
