- name: keeps what is in the file, on its true line, and drops the rest
  input: { file_path: a.tsx }
  files: { a.tsx: "\uFEFFexport const A = () => (\r\n  <img  src={url} />\r\n);\r\n" }
  mocks:
    llm:
      - when: "2\t  <img"
        json:
          summary: No text for the image.
          issues:
            - { line: 1, code: "<img src={url} />", message: Add `alt`. }
            - { line: 2, code: eval(url), message: Invented code. }
            - { line: 40, code: "<img", message: Invented line. }
            - { line: 2, code: " ", message: No code. }
  expect:
    output:
      file_path: a.tsx
      issues: [{ line: 2, code: "<img src={url} />", severity: warning, message: Add `alt`. }]
      summary: No text for the image.
      dropped: 3

- name: spends nothing on a missing file
  input: { file_path: none.tsx }
  expect:
    error: not_found
