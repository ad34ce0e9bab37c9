# yaml-language-server: $schema=./.skill.schema.json
# The name and the description are in SKILL.md.
version: 0.1.0
prompt: prompt.md
# Skills and commands that the model may use, such as `[count-todos]`.
tools: []

input:
  type: object
  properties:
    name: { type: string, default: world, description: Whom to greet. }
output:
  type: object
  properties:
    greeting: { type: string }
  required: [greeting]

# With `fs-read`, the model gets a tool to read files.
permissions: []
limits: { tokens: 20000 }
