name: takes React beside react-dom for React
input:
  { content: '{"dependencies": {"react": "19", "react-dom": "19", "zustand": "5"}, "devDependencies": {"vite": "7"}}' }
expect:
  output: { frameworks: [React], builders: [Vite], state: [Zustand] }
