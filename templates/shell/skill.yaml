# yaml-language-server: $schema=./.skill.schema.json
# The name and the description are in SKILL.md.
version: 0.1.0
command: [sh, --, "{{ skill.dir }}/main.sh", "{{ input.name }}"]
protocol: text

input:
  type: object
  properties:
    name: { type: string, default: world, description: Whom to greet. }
output: { type: string }

# Ask for the least that the skill needs, such as `fs-read` or `network:https://api.example.com`.
permissions: []
limits: { timeout: 10s }
