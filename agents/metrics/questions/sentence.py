"""A question's words, as they are used up."""

import re

from agents.verified.wording import plain


class NotPlain(Exception):
    """The question says something that we can't account for, or could mean two things."""


def words(text: str) -> str:
    """Without underscores, so that nothing which was typed can pass for a mark such as `_metric0`.

    "Cancelled" and "canceled" become one word, as do "average" and "avg".
    """
    text = plain(text.replace("_", " ").replace("&", " and "))
    return re.sub(r"(?<=\w\wel)led\b", "ed", re.sub(r"\bavg\b", "average", text))


def singular(word: str) -> str:
    if word.endswith("ies"):
        return f"{word[:-3]}y"
    return re.sub(r"(?<=ss)es$|(?<=\w[^\Wsui])s$", "", word)


def singular_or_plural(word: str) -> str:
    """As a regular expression."""
    stem = re.escape(singular(word))
    return f"{stem[:-1]}(?:ys?|ies)" if stem.endswith("y") else f"{stem}(?:e?s)?"


class Sentence:
    def __init__(self, text: str) -> None:
        self.text = " ".join(text.split())

    def find(self, pattern: str) -> re.Match[str] | None:
        """Matches only whole words."""
        return re.search(rf"(?<!\S)(?:{pattern})(?!\S)", self.text)

    def take(self, pattern: str, leaving: str = "") -> re.Match[str] | None:
        """Removes the first match. `leaving` may refer to its groups."""
        if match := self.find(pattern):
            left = f"{self.text[: match.start()]} {match.expand(leaving)} {self.text[match.end() :]}"
            self.text = " ".join(left.split())
        return match


def require(condition: object) -> None:
    if not condition:
        raise NotPlain
