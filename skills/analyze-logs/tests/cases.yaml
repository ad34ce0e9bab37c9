- name: explains what the search found
  input: { file_path: app.log }
  files: &files { app.log: "start\r\nERROR disk full\r\nok\r\nerror a.c\r\nfatal: abc" }
  mocks:
    call: [{ skill: "analyze-logs:search", real: true }]
    llm:
      - when: what went wrong in the log app.log
        tools: [{ name: search_log, input: { file_path: app.log, words: [disk] } }]
      - when: ERROR disk full
        json: &answer { errors: [{ message: disk full, line: 2, cause: No room. }], summary: The disk is full. }
  expect:
    output: *answer

- name: counts every match, and gives the last
  action: search
  input: { file_path: app.log, words: [error, a.c], limit: 1 }
  files: *files
  expect:
    output: { total: 2, lines: [{ line: 4, text: error a.c }] }

- name: holds the search to its bound
  action: search
  input: { file_path: app.log, words: [error], limit: 101 }
  expect:
    error: invalid_input
