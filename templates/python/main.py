"""Input comes as JSON on standard input, and the output is the JSON that this prints."""

import json
import sys


def execute(given: dict) -> dict:
    print("Greeting", given["name"], file=sys.stderr)  # Standard error goes to the run's log.
    return {"greeting": f"Hello, {given['name']}!"}


if __name__ == "__main__":
    json.dump(execute(json.load(sys.stdin)), sys.stdout)
