function list(text: string): string[] {
  return text.split(",").flatMap((item) => item.trim() || []);
}

/** Each technology's name, and after `|` its other spellings. */
export const TECHNOLOGIES = list(`
  JavaScript, TypeScript, Python, Java, Kotlin, Scala, C++, C#, F#, Objective-C, PHP, Perl, Lua, Haskell, Elixir,
  Erlang, Clojure, OCaml, Zig, PowerShell, Bash, SQL, HTML|HTML5, CSS|CSS3, Sass|SCSS, WebAssembly|Wasm,
  Node.js|NodeJS|Node, Deno, .NET|dotnet, ASP.NET, React Native, Vue|Vue.js|VueJS, AngularJS, Svelte, SvelteKit,
  SolidJS, Preact, Next.js|NextJS, Nuxt|Nuxt.js, Astro, jQuery, htmx, Redux, MobX, Zustand, Pinia,
  Tailwind CSS|Tailwind|TailwindCSS, Three.js, D3|D3.js, Tauri, Fastify, NestJS, Koa, Hono, Django, FastAPI,
  Laravel, Symfony, Spring Boot, Vite, Webpack, esbuild, ESLint, npm, pnpm, Gradle, Maven, CMake, Bazel, Vitest,
  Cypress, pytest, JUnit, PostgreSQL|Postgres, MySQL, MariaDB, SQLite, MongoDB, Redis, Elasticsearch, DynamoDB,
  ClickHouse, DuckDB, Prisma, Supabase, Firebase, Kafka, RabbitMQ, NATS, GraphQL, gRPC, OpenAPI,
  WebSocket|WebSockets, OAuth|OAuth2, JWT, Docker|Dockerfile, Kubernetes|k8s, Terraform, Ansible, Nginx,
  AWS|Amazon Web Services, Google Cloud|GCP, Cloudflare, Vercel, Netlify, Heroku, GitHub Actions, Jenkins,
  Prometheus, Grafana, OpenTelemetry, Linux, Android, iOS, PyTorch, TensorFlow, Keras, NumPy, pandas,
  scikit-learn|sklearn, Jupyter, LangChain, CUDA, Go|Golang, Rust, Ruby, Swift, Dart, Julia, Bun,
  React|React.js|ReactJS, Angular, Remix, Gatsby, Bootstrap, Electron, Flutter, Express|Express.js|ExpressJS,
  Flask, Ruby on Rails|Rails, Rollup, Parcel, Babel, Prettier, Yarn, Jest, Mocha, Playwright, Storybook, Helm,
  Azure, Spark, REST,
`).map((entry) => entry.split("|"));

/** Spellings that are ordinary words too. They count only with these capitals. */
export const ALSO_WORDS = new Set(
  list(`
  Go, Rust, Ruby, Swift, Dart, Julia, Node, Bun, React, Angular, Remix, Gatsby, Bootstrap, Electron, Flutter,
  Express, Flask, Rails, Rollup, Parcel, Babel, Prettier, Yarn, Jest, Mocha, Playwright, Storybook, Helm, Azure,
  Spark, REST,
`),
);
