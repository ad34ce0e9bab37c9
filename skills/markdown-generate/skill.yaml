version: 1.0.0
entry: execute.ts

input:
  type: object
  properties:
    data:
      description: Any JSON value to report on.
    title:
      type: string
      description: The report's heading.
  required: [data]
  additionalProperties: false

output:
  type: object
  properties:
    markdown:
      type: string
      description: The report, in GitHub Flavored Markdown.
  required: [markdown]

permissions: []
