- name: counts lines, and finds a risk on its true line
  input:
    diff_output: |
      diff --git a/a.js b/a.js
      --- a/a.js
      +++ b/a.js
      @@ -7,2 +7,2 @@
       start();
      -stop();
      +debugger;
  expect:
    contains:
      summary: { total_files: 1, added_lines: 1, deleted_lines: 1 }
      risks: [{ file_path: a.js, line_number: 8, risk_type: debugger_statement }]

- name: refuses text that is no diff
  input: { diff_output: hello }
  expect:
    error: { type: not_a_diff }
