version: 1.0.0
prompt: prompt.md
attach: files

input:
  type: object
  properties:
    prompt: { type: string, minLength: 1, maxLength: 200000, description: The question or the task. }
    files:
      type: array
      maxItems: 50
      items: { type: string, format: path, minLength: 1 }
      description: Files to give the model.
  required: [prompt]
  additionalProperties: false

output:
  type: object
  properties:
    answer: { type: string, description: "The answer, in Markdown." }
  required: [answer]

permissions: [fs-read]
limits: { tokens: 500000 }
