name: renders strikethrough, and shows raw HTML as text
input: { markdown: ~~old~~ <script> }
expect:
  output:
    html: |
      <p><s>old</s> &lt;script&gt;</p>
