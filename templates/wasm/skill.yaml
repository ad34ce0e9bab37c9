# yaml-language-server: $schema=./.skill.schema.json
# The name and the description are in SKILL.md.
version: 0.1.0
# `npm install`, then `npm run build`, makes this from assembly/main.ts.
entry: skill.wasm

input:
  type: object
  properties:
    name: { type: string, default: world, description: Whom to greet. }
output:
  type: object
  properties:
    greeting: { type: string }
  required: [greeting]

# Ask for the least that the skill needs, such as `fs-read` or `network:https://api.example.com`.
permissions: []
limits: { timeout: 10s }
