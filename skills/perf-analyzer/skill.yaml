version: 1.0.0
entry: execute.ts

input:
  type: object
  description: The output of `http-client`.
  properties:
    status: { type: integer }
    url: { type: string }
    headers: { type: object, additionalProperties: { type: string } }
    data: { description: The body. }
    data_format: { type: string, enum: [json, text, base64], default: text }
    timings:
      type: object
      properties:
        headers_ms: { type: number }
        total_ms: { type: number }
      required: [headers_ms, total_ms]
  required: [headers, timings]

output:
  type: object
  properties:
    ttfb_ms: { type: number, description: "Until the headers arrived, with the connection and any redirects." }
    download_ms: { type: number }
    size_bytes:
      { type: integer, description: "Of the decoded body. Text counts as UTF-8, and JSON without its spaces." }
    transfer_bytes: { type: [integer, "null"], description: "By `Content-Length`, where the server sent one." }
    compression: { type: [string, "null"], description: The `Content-Encoding`. }
    caching:
      type: object
      properties:
        storable: { type: boolean }
        fresh_for_s: { type: [integer, "null"], description: "How long a browser may reuse it, where the server says." }
        validator: { type: boolean, description: Whether it has an `ETag` or a `Last-Modified`. }
      required: [storable, fresh_for_s, validator]
    findings:
      type: array
      items:
        type: object
        properties:
          type: { type: string, enum: [error_status, slow_first_byte, large, uncompressed, uncached] }
          message: { type: string }
        required: [type, message]
  required: [ttfb_ms, download_ms, size_bytes, transfer_bytes, compression, caching, findings]

permissions: []
