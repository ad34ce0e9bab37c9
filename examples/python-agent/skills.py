"""Calls the skills of a Skillcell server, with the standard library alone."""

import json
import os
import urllib.error
import urllib.parse
import urllib.request


class SkillError(Exception):
    def __init__(self, error):
        super().__init__(f"{error['code']}: {error['message']}")
        self.code, self.retryable = error["code"], error["retryable"]


def call(skill, skill_input):
    request = urllib.request.Request(
        f"{os.environ.get('SKILLCELL_URL', 'http://127.0.0.1:3000')}/skills/{urllib.parse.quote(skill)}/execute",
        data=json.dumps(skill_input).encode(),
        headers={"Authorization": f"Bearer {os.environ['SKILLCELL_TOKEN']}", "Content-Type": "application/json"},
    )
    try:
        with urllib.request.urlopen(request) as response:
            return json.load(response)["output"]
    except urllib.error.HTTPError as failure:
        raise SkillError(json.load(failure)["error"]) from None


if __name__ == "__main__":
    print(json.dumps(call("count-todos", {"path": "."})))
