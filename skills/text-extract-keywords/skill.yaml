version: 1.0.0
entry: execute.ts

input:
  type: object
  properties:
    content:
      type: string
      description: The text of a README or another document.
  required: [content]
  additionalProperties: false

output:
  type: object
  properties:
    keywords:
      type: array
      items: { type: string }
      description: Each technology once, by its usual name, in order of first mention.
  required: [keywords]

permissions: []
