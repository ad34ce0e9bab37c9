name: daily-report
version: 1.0.0
description: Mail a report of the errors in a log, and of the TODOs in the code.

input:
  type: object
  properties:
    log: { type: string, format: path }
    code: { type: string, format: path, default: . }
    to: { type: string }
  required: [log, to]

steps:
  - parallel:
      - name: errors
        skill: analyze-logs
        input: { file_path: "{{ input.log }}" }
        retry: { attempts: 2, delay: 1m }
        fallback:
          - value: { errors: [], summary: The log could not be analyzed. See `skillcell runs list`. }
      - name: todos
        skill: count-todos
        input: { path: "{{ input.code }}" }
  - name: report
    skill: markdown-generate
    input:
      title: Daily report
      data: { log: "{{ steps.errors.output }}", todos: "{{ steps.todos.output.total }}" }
  - name: mail
    skill: send-email
    input:
      to: "{{ input.to }}"
      subject: "Daily report, {{ 'now' | date: '%Y-%m-%d' }}"
      body: "{{ steps.report.output.markdown }}"
