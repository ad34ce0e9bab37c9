version: 1.0.0
entry: execute.ts

input:
  type: object
  properties:
    html:
      type: string
      description: An HTML page or fragment.
    base_url:
      type: string
      description: The page's own URL, to make relative links absolute.
  required: [html]
  additionalProperties: false

output:
  type: object
  properties:
    links:
      type: array
      items: { type: string }
      description: Each link's URL once, in order of appearance.
  required: [links]

permissions: []
