- name: finds a slow, uncompressed and uncached page
  input:
    headers: { Content-Type: text/html, Content-Length: "50000", Expires: "0" }
    timings: { headers_ms: 900, total_ms: 950.5 }
  expect:
    contains:
      download_ms: 50.5
      caching: { fresh_for_s: 0 }
      findings: [{ type: slow_first_byte }, { type: uncompressed }, { type: uncached }]

- name: finds nothing in a good response
  input:
    headers: { content-type: text/css, content-encoding: br, cache-control: "public, s-maxage=5, max-age=600" }
    data: é
    timings: { headers_ms: 20, total_ms: 21 }
  expect:
    contains: { size_bytes: 2, compression: br, caching: { fresh_for_s: 600 }, findings: [] }
