version: 1.0.0
entry: execute.ts

input:
  type: object
  properties:
    url:
      type: string
      description: An `http` or `https` URL.
    method:
      type: string
      default: GET
      description: The HTTP method.
    headers:
      type: object
      additionalProperties: { type: string }
      description: Request headers, by name.
    body:
      type: [string, object, array, number, boolean]
      description: Text is sent as it is, and any other value as JSON.
    retryable:
      type: boolean
      default: false
      description: Fail on status 429 or 5xx, with an error that is marked retryable.
  required: [url]
  additionalProperties: false

output:
  type: object
  properties:
    status:
      type: integer
      description: The HTTP status.
    url:
      type: string
      description: The URL that answered, after redirects.
    headers:
      type: object
      additionalProperties: { type: string }
      description: Response headers, by lower-case name.
    data:
      description: The body, in the form that `data_format` names.
    data_format:
      type: string
      enum: [json, text, base64]
      description: Whether `data` is parsed JSON, text, or bytes as base64.
    numbers_as_text:
      type: array
      items: { type: string }
      description: JSON Pointers to numbers that would have lost digits, and are strings in `data`. Absent if none.
    timings:
      type: object
      properties:
        headers_ms: { type: number, description: Until the headers arrived. }
        total_ms: { type: number, description: Until the body ended. }
      required: [headers_ms, total_ms]
      description: Milliseconds from the start of the request.
  required: [status, url, headers, data, data_format, timings]

permissions: [network]
