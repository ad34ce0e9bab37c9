description: Give a new employee an account, chat channels and a laptop, then send a welcome.
version: 1.0.0
owner: people-team
cost: 0.5
sla: { p95: 10s }

input:
  type: object
  properties:
    email: { type: string, format: email }
    channels: { type: array, items: { type: string }, default: [general, help] }
    laptop: { type: string, default: standard }
    origin: { type: string, default: "http://127.0.0.1:4780" }
  required: [email]
  additionalProperties: false

steps:
  - name: account
    skill: service@^1
    input: { origin: "{{ input.origin }}", path: /accounts, body: { email: "{{ input.email }}" } }
    retry: { attempts: 3, delay: 500ms }
    undo:
      skill: service@^1
      input: { origin: "{{ input.origin }}", method: DELETE, path: "{{ steps.account.output.id }}" }

  - name: channels
    each: "{{ input.channels }}"
    concurrency: 2
    skill: service@^1
    input:
      origin: "{{ input.origin }}"
      path: /memberships
      body: { account: "{{ steps.account.output.id }}", channel: "{{ item }}" }
    undo:
      skill: service@^1
      input: { origin: "{{ input.origin }}", method: DELETE, path: "{{ steps.channels.output.id }}" }

  - name: laptop
    skill: service@^1
    confirm: true
    input: { origin: "{{ input.origin }}", path: /laptops, body: { model: "{{ input.laptop }}" } }
    undo:
      skill: service@^1
      input: { origin: "{{ input.origin }}", method: DELETE, path: "{{ steps.laptop.output.id }}" }

  - name: welcome
    skill: service@^1
    input: { origin: "{{ input.origin }}", path: /mail, body: { to: "{{ input.email }}", subject: Welcome } }
    fallback:
      - value: {}

result:
  account: "{{ steps.account.output.id }}"
  laptop: "{{ steps.laptop.output.id }}"
