description: Add a record to one of the mock services, or remove one.
version: 1.0.0
entry: execute.js
owner: it-team
cost: 0.01
permissions: ["network:http://127.0.0.1:4780"]

input:
  type: object
  properties:
    origin: { type: string }
    method: { enum: [POST, DELETE], default: POST }
    path: { type: string }
    body: { type: object, default: {} }
  required: [origin, path]
  additionalProperties: false

output:
  type: object
  properties:
    id: { type: string }
    removed: { type: boolean }
  additionalProperties: false
