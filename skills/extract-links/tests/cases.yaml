name: resolves links, and leaves out fragments and mail
input:
  html: <a href="/a">A</a> <a href="#top">Top</a> <a href="mailto:x@example.com">Mail</a>
  base_url: https://example.com/docs/
expect:
  output: { links: [https://example.com/a] }
