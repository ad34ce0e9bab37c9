version: 1.0.0
entry: execute.ts

input:
  type: object
  properties:
    url:
      type: string
      description: The page's `http` or `https` URL.
  required: [url]
  additionalProperties: false

output:
  type: object
  properties:
    body:
      type: string
      description: The page's source.
    url:
      type: string
      description: The URL that answered, after redirects.
    status:
      type: integer
      description: The HTTP status, always 2xx.
    content_type:
      type: string
      description: The `Content-Type` header, or an empty string.
  required: [body, url, status, content_type]

permissions: [network]
