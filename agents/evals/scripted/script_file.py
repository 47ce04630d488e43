"""Scripts written in YAML."""

import re
from pathlib import Path
from typing import Any, Self

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from agents.evals.scripted.script import Call, Fail, Prompt, Say, Script

_RESULTS = "{results}"


class ScriptError(ValueError):
    """The file can't be used. The text says where and why."""


class _Entry(BaseModel):
    model_config = ConfigDict(extra="forbid")


class _Call(_Entry):
    name: str
    arguments: dict[str, Any] = {}


class _Failure(_Entry):
    status: int = Field(ge=400, le=599)
    message: str = ""
    retry_after: float | None = Field(None, ge=0)


class _Reply(_Entry):
    text: str = ""
    thinking: str = ""
    calls: list[_Call] = []
    delay: float = Field(0, ge=0)
    chunk_delay: float = Field(0, ge=0)
    fail: _Failure | None = None

    @model_validator(mode="after")
    def _says_or_fails(self) -> Self:
        if bool(self.text or self.calls) == bool(self.fail):
            raise ValueError("a reply needs either `text` or `calls`, or else `fail` alone")
        return self

    def play(self, prompt: Prompt) -> Say | Fail:
        if self.fail:
            return Fail(**self.fail.model_dump())
        text = self.text.replace(_RESULTS, "\n".join(prompt.tool_results))
        # The JSON mode turns YAML's dates into strings.
        calls = [Call(**call.model_dump(mode="json")) for call in self.calls]
        return Say(text, calls, self.thinking, self.delay, self.chunk_delay)


class _Rule(_Entry):
    match: re.Pattern[str] = re.compile("")
    replies: list[_Reply] = Field(min_length=1)


class _File(_Entry):
    rules: list[_Rule] = Field(min_length=1)

    def play(self, prompt: Prompt) -> Say | Fail:
        for rule in self.rules:
            if not re.search(rule.match.pattern, prompt.question, re.IGNORECASE):
                continue
            if prompt.calls_so_far >= len(rule.replies):
                return Fail(400, f"The script's rule {rule.match.pattern!r} has run out of replies.")
            return rule.replies[prompt.calls_so_far].play(prompt)
        return Fail(400, f"No rule of the script matches {prompt.question[:200]!r}.")


def load_script(path: str | Path) -> Script:
    try:
        document = yaml.safe_load(Path(path).read_bytes())
    except OSError as error:
        raise ScriptError(f"{path}: {error.strerror}") from error
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ScriptError(f"{path}{line}: {error.problem}") from error
    except (yaml.YAMLError, ValueError) as error:
        raise ScriptError(f"{path}: {' '.join(str(error).split())}") from error
    if not isinstance(document, dict):
        raise ScriptError(f"{path}: expected a mapping with the key `rules`")
    try:
        return _File.model_validate(document).play
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors())
        raise ScriptError(f"{path}: {'; '.join(problems)}") from error
