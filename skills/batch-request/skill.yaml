version: 1.0.0
entry: execute.ts

input:
  type: object
  properties:
    urls:
      type: array
      items: { type: string }
      maxItems: 10000
      description: "`http` or `https` URLs."
    method:
      type: string
      enum: [HEAD, GET]
      default: HEAD
      description: A `HEAD` that gets an error status is tried again as `GET`, since many servers refuse it.
    concurrency:
      type: integer
      minimum: 1
      maximum: 32
      default: 8
      description: How many requests are open at once.
    timeout_ms:
      type: integer
      minimum: 1
      maximum: 120000
      default: 10000
      description: The longest wait for one URL.
  required: [urls]
  additionalProperties: false

output:
  type: object
  properties:
    results:
      type: array
      description: One for each URL, in order.
      items:
        type: object
        properties:
          url: { type: string }
          ok: { type: boolean, description: Whether it answered with a status below 400. }
          status: { type: integer, description: "The last status, or 0 where none came." }
          ms: { type: integer, description: Until the headers arrived. }
          redirected_to: { type: string }
          error: { type: string, enum: [invalid_url, refused, timeout, failed] }
          message: { type: string }
        required: [url, ok, status, ms]
  required: [results]

permissions: [network]
limits: { timeout: 10m, cpu: 1m }
