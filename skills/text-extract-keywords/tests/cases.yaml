name: tells a technology from a word
input: { content: We go live with TypeScript. }
expect:
  output: { keywords: [TypeScript] }
