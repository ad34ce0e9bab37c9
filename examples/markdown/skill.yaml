name: markdown
version: 1.0.0
description: Render Markdown as HTML. Raw HTML is escaped, and links to scripts are left as text.
# `npm install`, then `npm run build`, makes this from assembly/.
entry: markdown.wasm

input:
  type: object
  properties:
    markdown: { type: string, description: The text to render. }
  required: [markdown]
output:
  type: object
  properties:
    html: { type: string }
  required: [html]

permissions: []
limits: { memory: 128MB, cpu: 5s }
