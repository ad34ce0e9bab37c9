version: 1.0.0
entry: execute.ts

input:
  type: object
  properties:
    to: &addresses
      type: [string, array]
      items: { type: string }
      description: One address, or several.
    cc: *addresses
    bcc: *addresses
    subject: { type: string }
    body: { type: string, description: "The message, as plain text." }
    html: { type: string, description: The same message as HTML. }
  required: [to, subject, body]
  additionalProperties: false

output:
  type: object
  properties:
    id: { type: string, description: The Message-ID. It is empty where nothing was sent. }
    accepted: { type: array, items: { type: string } }
    rejected: { type: array, items: { type: string }, description: The recipients that the server refused. }
  required: [id, accepted, rejected]

permissions: ["service:email"]
