version: 1.0.0
prompt: prompt.md
tools: [{ skill: "analyze-logs:search", name: search_log }]
triggers: ["analy[sz]e .*\\blogs?\\b", 分析.*日志]

input:
  type: object
  properties:
    file_path: { type: string, format: path, minLength: 1, description: The log. }
    question: { type: string, description: What you want to know. }
  required: [file_path]
  additionalProperties: false

output:
  type: object
  properties:
    errors:
      type: array
      items:
        type: object
        properties:
          message: { type: string, description: "The error, as the log has it." }
          line: { type: integer, description: One line where it stands. }
          cause: { type: string }
          suggestion: { type: string }
        required: [message, cause]
    summary: { type: string }
  required: [errors, summary]

permissions: [fs-read]
limits: { tokens: 300000, turns: 15 }

actions:
  search:
    description: Count the lines of a log that hold any of some words, in any letter case, and give the last of them.
    entry: search.ts
    input:
      type: object
      properties:
        file_path: { type: string, format: path, minLength: 1 }
        words: { type: array, minItems: 1, maxItems: 10, items: { type: string, minLength: 1, maxLength: 200 } }
        limit: { type: integer, minimum: 1, maximum: 100, default: 30, description: How many lines to give. }
        before: { type: integer, minimum: 1, description: Look only at the lines before this one. }
      required: [file_path, words]
      additionalProperties: false
    output:
      type: object
      properties:
        total: { type: integer }
        lines:
          type: array
          items:
            type: object
            properties: { line: { type: integer }, text: { type: string } }
            required: [line, text]
      required: [total, lines]
    limits: { timeout: 1m, cpu: 1m }
