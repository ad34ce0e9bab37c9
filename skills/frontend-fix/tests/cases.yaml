- name: applies the edits that fit, and keeps the file's line ends and mark
  input: &report { file_path: a.tsx, issues: [{ line: 2, code: <img />, message: Add `alt`. }], summary: One issue. }
  files: &files { a.tsx: "\uFEFF<img />\r\n<img />\r\n" }
  mocks: &mocks
    llm:
      - json:
          summary: Added `alt`.
          edits:
            - { line: 2, old: <img />, new: "<img\n  alt=\"$&\" />" }
            - { line: 2, old: img, new: overlaps }
            - { line: 1, old: absent, new: x }
  expect:
    contains: { applied: [{ line: 2 }], skipped: [{ old: img }, { old: absent }], written: true }
    files: { a.tsx: "\uFEFF<img />\r\n<img\r\n  alt=\"$&\" />\r\n" }

- name: only proposes, without `write`
  input: { <<: *report, write: false }
  files: *files
  mocks: *mocks
  expect:
    contains: { applied: [{ line: 2 }], written: false }
    files: *files

- name: asks no model where there is no issue
  input: { file_path: a.tsx, issues: [] }
  files: *files
  expect:
    contains: { written: false }
