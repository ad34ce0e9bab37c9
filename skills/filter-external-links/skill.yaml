version: 1.0.0
entry: execute.ts

input:
  type: object
  properties:
    links:
      type: array
      items: { type: string }
      description: Absolute or relative URLs.
    base_url:
      type: string
      description: The URL of the page that they are on.
  required: [links, base_url]
  additionalProperties: false

output:
  type: object
  properties:
    links:
      type: array
      items: { type: string }
      description: The links to other sites, each once, as absolute URLs.
    internal:
      type: array
      items: { type: string }
      description: The links within the site.
  required: [links, internal]

permissions: []
