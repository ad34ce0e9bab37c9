version: 1.0.0
entry: execute.ts

input:
  type: object
  properties:
    markdown:
      type: string
      description: The Markdown to render.
  required: [markdown]
  additionalProperties: false

output:
  type: object
  properties:
    html:
      type: string
      description: An HTML fragment that is safe to put in a page.
  required: [html]

permissions: []
