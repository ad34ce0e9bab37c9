- name: gives the status and the parsed data
  input: { url: https://api.example.com/items, method: POST, body: '{"a": 1}' }
  mocks:
    fetch:
      - { url: https://api.example.com/items, method: POST, status: 201, json: { id: 7 } }
  expect:
    contains: { status: 201, data: { id: 7 } }

- name: cannot reach this machine
  input: { url: http://127.0.0.1/ }
  expect:
    error: permission_denied
