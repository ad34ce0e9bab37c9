version: 1.0.0
entry: execute.ts

input:
  type: object
  properties:
    content:
      type: string
      description: The text of a `package.json`.
  required: [content]
  additionalProperties: false

output:
  type: object
  properties:
    frameworks:
      type: array
      items: { type: string }
      description: UI frameworks, such as `React` or `Next.js`.
    builders:
      type: array
      items: { type: string }
      description: Bundlers and build tools, such as `Vite`.
    state:
      type: array
      items: { type: string }
      description: State libraries, such as `Redux`.
  required: [frameworks, builders, state]

permissions: []
