"""Turns the short ids in an answer into links, so that no model ever types one."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

from workspace.artifacts.models import Artifact
from workspace.artifacts.names import PICTURES, type_of
from workspace.artifacts.reading import link
from workspace.common.errors import Problem

_MENTION = re.compile(
    r"(?P<shown>!?)\[(?P<label>(?:\\.|[^\\\[\]\n]){0,300})\](?:\((?P<target>(?:[^()\n]|\([^()\n]*\)){1,300})\))?"
)
#: Models invent schemes and folders, as in `sandbox:/mnt/data/f1.csv`.
_INVENTED = re.compile(r"^(?:(?:sandbox|file|attachment|artifact):)?(?:[\w.]*/)*#?")
_REF = re.compile(r"(f\d{1,9})(?:\.\w{1,5})?", re.IGNORECASE)


class Mentions:
    """Of one conversation's files, oldest first."""

    def __init__(self, files: Sequence[Artifact]) -> None:
        self._files = {file.name: file for file in files} | {file.ref: file for file in files}

    def plain(self, answer: str) -> str:
        """With ids in place of names, whose digits are not figures."""

        def rewrite(match: re.Match[str]) -> str:
            if not (file := self._files.get(_named(match))):
                return match[0]
            if match["label"].replace("\\", "").strip("*`") == file.name or not match["target"]:
                return f"{match['shown']}[{file.ref}]"
            return f"{match['shown']}[{match['label']}]({file.ref})"

        return _MENTION.sub(rewrite, answer)

    def faults(self, answer: str) -> list[str]:
        missing = dict.fromkeys(
            name for name in map(_named, _MENTION.finditer(answer)) if self._dangles(name)
        )
        return [f"There is no file {name}. Link only files that you were shown." for name in missing]

    def linked(self, answer: str, made: Sequence[Artifact] = ()) -> str:
        """If the answer mentions none of the files `made`, they are added at its end."""
        mentioned = [self._files.get(_named(match)) for match in _MENTION.finditer(answer)]
        if not any(file in mentioned for file in made):
            answer += "".join(f"\n\n[{file.ref}]" for file in made)
        return _MENTION.sub(self._link, answer)

    def files_in(self, text: str) -> list[Artifact]:
        """Those that it mentions. Raises a Problem for one that is gone."""
        if faults := self.faults(text):
            raise Problem(faults[0])
        named = (self._files.get(_named(match)) for match in _MENTION.finditer(text))
        return list(dict.fromkeys(filter(None, named)))

    def spelled_out(self, text: str) -> str:
        """For plain text, such as an email's."""

        def rewrite(match: re.Match[str]) -> str:
            file = self._files.get(_named(match))
            return f"{file.name} ( {link(file)} )" if file else match[0]

        return _MENTION.sub(rewrite, text)

    def _dangles(self, name: str) -> bool:
        return name not in self._files and bool(_REF.fullmatch(name))

    def _link(self, match: re.Match[str]) -> str:
        if not (file := self._files.get(name := _named(match))):
            return f"{match['label']} (no such file)" if self._dangles(name) else match[0]
        own_words = match["label"] if match["target"] and match["label"] != file.ref else ""
        label = own_words or re.sub(r"[\\`*_\[\]&~]", r"\\\g<0>", file.name)
        kind = type_of(file.name)
        shown = kind.startswith("image/") if match["shown"] else kind in PICTURES and not own_words
        return f"{'!' * shown}[{label}]({link(file)})"


def _named(match: re.Match[str]) -> str:
    if not match["target"]:
        # Lower case only: [F1] is a key, or a race.
        return match["label"] if re.fullmatch(r"f\d{1,9}", match["label"]) else ""
    name = _INVENTED.sub("", unquote(match["target"].strip("<> ")))
    return ref[1].lower() if (ref := _REF.fullmatch(name)) else name
