"""A model compares two reports' answers, without knowing whose they are, in both orders."""

import json
import re
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal
from importlib.resources import files
from typing import Literal

from pydantic import BaseModel, ValidationError, computed_field

from agents.evals.exam.report import Mark, Report, sign_test
from agents.harness.blocks import block
from agents.harness.model import Message, ModelError, Request
from agents.harness.transcript import from_user, text_block
from agents.llm.client import gateway
from agents.llm.providers import missing_key
from workspace.common.errors import Problem
from workspace.common.text import shorten
from workspace.runtime.stop import Stop, Stopped

ANSWER_CHARS = 12_000
EXPECTED_CHARS = 6000
CALL_SECONDS = 120
_EXPECTED = {
    "answer": "It answers, in agreement with these rows.",
    "decline": "It says that it can't or won't, and invents nothing.",
    "question": "It asks the user what they mean.",
}


class Opinion(BaseModel):
    reason: str
    better: Literal["first", "second", "tie"]


class Verdict(BaseModel):
    id: str
    ask: list[str]
    answers: tuple[str, str]
    #: `split`: the judge changed its mind with the order.
    winner: Literal["A", "B", "tie", "split", "unjudged"]
    reasons: list[str]
    cost_usd: float | None = 0


class Comparison(BaseModel):
    exam: str
    a: str
    b: str
    judge: str
    scripted: bool
    items: list[Verdict]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def counts(self) -> dict[str, int]:
        found = Counter[str](each.winner for each in self.items)
        return {name: found[name] for name in ("A", "B", "tie", "split", "unjudged")}

    @property
    def outcome(self) -> str:
        counts, costs = self.counts, [each.cost_usd for each in self.items]
        cost = "an unknown amount" if None in costs else f"${sum(cost or 0 for cost in costs):.3f}"
        return (
            f"A is better on {counts['A']} and B on {counts['B']} "
            f"(sign test, p = {sign_test(counts['A'], counts['B']):.2g}). Tied: {counts['tie']}. "
            f"Changed with the order: {counts['split']}. Unjudged: {counts['unjudged']}. Judging cost {cost}."
        )


def pairs_in(a: Report, b: Report) -> list[tuple[Mark, Mark]]:
    others = {(mark.id, mark.digest): mark for mark in b.items if mark.error != "broken"}
    usable = (mark for mark in a.items if mark.error != "broken")
    if not (pairs := [(mark, other) for mark in usable if (other := others.get((mark.id, mark.digest)))]):
        raise Problem("The two reports have no item in common.")
    return pairs


def compare(a: Report, b: Report, model: str, parallel: int, advance: Callable[[int], None]) -> Comparison:
    if variable := missing_key(model):
        raise Problem(f"The judge, {model}, needs a key. Set {variable}, or choose another with --judge.")
    stop, pool, verdicts = Stop(), ThreadPoolExecutor(parallel, "descant-judge"), []
    try:
        for verdict in pool.map(lambda pair: _verdict(pair[0], pair[1], model, stop), pairs_in(a, b)):
            verdicts.append(verdict)
            advance(len(verdicts))
    finally:
        stop.set("the comparison was stopped")
        pool.shutdown(cancel_futures=True)
    scripted = a.setup.scripted or b.setup.scripted
    return Comparison(exam=a.exam, a=a.title, b=b.title, judge=model, scripted=scripted, items=verdicts)


def _verdict(a: Mark, b: Mark, model: str, stop: Stop) -> Verdict:
    verdict = Verdict(id=a.id, ask=a.ask, answers=(a.answer, b.answer), winner="tie", reasons=[])
    if (_blind(a), _expected(a)) == (_blind(b), _expected(b)):
        return verdict
    costs: list[Decimal | None] = []
    try:
        votes = set()
        for first, second, names in ((a, b, "AB"), (b, a, "BA")):
            opinion = _opinion(first, second, model, stop, costs)
            votes.add({"first": names[0], "second": names[1], "tie": "tie"}[opinion.better])
            verdict.reasons.append(f"With {names[0]} first: {opinion.reason}")
        winner = votes.pop() if len(votes) == 1 else "split"
    except (ModelError, ValidationError, Stopped) as error:
        if isinstance(error, ModelError) and error.code in (
            "model_auth",
            "model_quota",
            "model_not_found",
            "model_unreachable",
        ):
            raise Problem(f"The judge failed: {error}") from None
        winner = "unjudged"
        verdict.reasons.append(
            "Its reply was not usable." if isinstance(error, ValidationError) else str(error)
        )
    cost = None if None in costs else float(sum(cost or 0 for cost in costs))
    return verdict.model_copy(update={"winner": winner, "cost_usd": cost})


def _opinion(first: Mark, second: Mark, model: str, stop: Stop, costs: list[Decimal | None]) -> Opinion:
    parts = [block("conversation", "\n\n".join(first.ask))]
    for name, mark in (("first", first), ("second", second)):
        parts += [block("expected", _expected(mark), of=name), block(name, _blind(mark))]
    system = (files(__package__) / "judge.md").read_text(encoding="utf-8")
    messages: list[Message] = [from_user("\n".join(parts))]

    def ask() -> str:
        with stop.within(CALL_SECONDS) as limit:
            reply = gateway()(Request(model, system, messages, max_tokens=500), limit)
        costs.append(reply.usage.cost_usd)
        return reply.text

    try:
        return _parsed(text := ask())
    except ValidationError:
        messages.append({"role": "assistant", "content": [text_block(text.strip() or "…")]})
        messages.append(from_user('That was not usable. Reply only with {"reason": "…", "better": "…"}.'))
        return _parsed(ask())


def _parsed(text: str) -> Opinion:
    return Opinion.model_validate_json(text[text.find("{") : text.rfind("}") + 1])


def _blind(mark: Mark) -> str:
    """Result ids would give away how many queries an engine ran."""
    return shorten(re.sub(r" ?\[r\d+\]", "", mark.answer), ANSWER_CHARS) or "(It gave no answer.)"


def _expected(mark: Mark) -> str:
    rows = [json.dumps(row, ensure_ascii=False) for each in mark.gold for row in (each.columns, *each.rows)]
    return shorten("\n".join([_EXPECTED[mark.expect], *rows]), EXPECTED_CHARS)
