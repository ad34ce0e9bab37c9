version: 1.0.0
entry: execute.ts

input:
  type: object
  properties:
    prompt: { type: string, minLength: 1 }
    system: { type: string, description: Instructions that stand above the prompt. }
    json_schema: { type: object, description: What the answer must fit. }
  required: [prompt]
  additionalProperties: false

output:
  type: object
  properties:
    text: { type: string }
    object: { description: "The answer as data, where there is a schema." }
  required: [text]

permissions: [llm]
limits: { timeout: 5m }
