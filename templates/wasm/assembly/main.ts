// Do not name this file index.ts: json-as would take it for its own entry, and the build would be empty.
import { JSON } from "json-as";
import { readInput } from "./stdin";

@json
class Input {
  name: string = "";
}

@json
class Output {
  greeting: string = "";
}

function execute(input: Input): Output {
  return { greeting: `Hello, ${input.name}!` };
}

// Standard output is the result. `console.error` goes to the run's log.
process.stdout.write(JSON.stringify(execute(JSON.parse<Input>(readInput()))));
