"""An answer's Markdown as HTML that is safe to show: no markup of the model's own, and no remote image."""

import re
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import nh3
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token

from agents.harness.figures.locating import locate

#: Longer text is shown as it was written, since parsing it again at each piece of a draft would be slow.
MOST_CHARS = 100_000
# Private characters carry each figure's place through the parser. Emphasis may end before the figure does.
_OPEN, _NUMBERED, _CLOSE = "\ue000", "\ue001", "\ue002"
_MARKS = re.compile(f"{_OPEN}[0-9]+{_NUMBERED}|{_CLOSE}")
_SPECIAL = re.compile(rf"{_OPEN}([0-9]+){_NUMBERED}([^{_OPEN}{_CLOSE}]*)|\[(r[0-9]{{1,9}})\]")
_PRIVATE = re.compile(f"[{_OPEN}-{_CLOSE}]|&#(?:[xX]0*[eE]00[0-2]|0*5734[4-6]);")
#: Only the path is kept, so whatever host an answer names, the file comes from this server.
_OWN_FILE = re.compile(r"(?:https?://[^?#]*?)?(/d/[0-9a-f]{40}/(?!(?:\.|%2[eE]){1,2}$)[\w%.~-]*)", re.ASCII)

_CLEANER = nh3.Cleaner(
    tags=set("p br hr h3 h4 strong em s code pre blockquote ul ol li a img button div table thead tbody tr th td".split()),
    attributes={
        "a": {"href", "title"},
        "img": {"src", "alt"},
        "ol": {"start"},
        "button": {"data-figure", "data-result", "aria-label", "title"},
    },
    allowed_classes={
        "button": {"figure", "unverified", "citation"},
        "div": {"scroll"},
        "th": {"right", "center"},
        "td": {"right", "center"},
    },
    set_tag_attribute_values={
        "a": {"target": "_blank"},
        "button": {"type": "button"},
        "div": {"tabindex": "0"},
        "pre": {"tabindex": "0"},
    },
    attribute_filter=lambda tag, name, value: None if name == "src" and not value.startswith("/d/") else value,
    url_schemes={"http", "https", "mailto"},
)  # fmt: skip


class _Renderer(RendererHTML):
    """Each public method renders the tokens of its name."""

    def text(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return _text(tokens[idx].content, env)

    def code_inline(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return f"<code>{_text(tokens[idx].content, env)}</code>"

    def fence(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return f"<pre>{self.code_inline(tokens, idx, options, env)}</pre>"

    code_block = fence

    def link_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        env["in_link"] = True
        return _link(str(tokens[idx].attrs["href"]))

    def link_close(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        env["in_link"] = False
        return "</a>"

    def image(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        source = str(tokens[idx].attrs["src"])
        label = escape(
            _MARKS.sub("", "".join(each.content for each in tokens[idx].children or [])) or "Image"
        )
        own = _OWN_FILE.fullmatch(source)
        shown = f'<img src="{own[1]}" alt="{label}">' if own else f"{label} (remote image, not loaded)"
        return shown if env.get("in_link") else f"{_link(source)}{shown}</a>"

    def heading_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        # The chat's own headings come above an answer's.
        tokens[idx].tag = tokens[idx + 2].tag = "h3" if tokens[idx].tag <= "h3" else "h4"
        return f"<{tokens[idx].tag}>"

    def table_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return '<div class="scroll"><table>'

    def table_close(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        return "</table></div>"

    def td_open(self, tokens: Sequence[Token], idx: int, options: Any, env: Any) -> str:
        # A class, since the Content-Security-Policy forbids the `style` that the parser gives.
        side = str(tokens[idx].attrs.get("style", "")).removeprefix("text-align:")
        return f'<{tokens[idx].tag} class="{side}">' if side else f"<{tokens[idx].tag}>"

    th_open = td_open


# A link reference could redefine `[r1]`, or hide a line of the answer.
_MARKDOWN = MarkdownIt("js-default", {"breaks": True}, renderer_cls=_Renderer).disable("reference")


def render(answer: Mapping[str, Any]) -> str:
    """Of a `finalize` event's data. A draft has only `answer`."""
    if len(answer["answer"]) > MOST_CHARS:
        return f'<pre tabindex="0">{escape(answer["answer"])}</pre>'
    text, figures = _PRIVATE.sub("\ufffd", answer["answer"]), answer.get("figures", [])
    pieces, done = [], 0
    for found in locate(text, figures):
        start = found.start - (text[found.start - 1 : found.start] == "\\")  # As in `\$40`.
        if start >= done:
            figure = text[start : found.end]
            pieces += [text[done:start], f"{_OPEN}{found.index}{_NUMBERED}{figure}{_CLOSE}"]
            done = found.end
    env = {
        "figures": figures,
        "sources": {each["id"]: each["source"] for each in answer.get("citations", [])},
    }
    return _CLEANER.clean(_MARKDOWN.render("".join(pieces) + text[done:], env))


def _link(address: str) -> str:
    if own := _OWN_FILE.fullmatch(address):
        return f'<a href="{own[1]}">'
    # A relative link would lead into the host's own site.
    absolute = re.match("https?://|mailto:", address, re.IGNORECASE)
    return f'<a href="{escape(address)}" title="{escape(address)}">' if absolute else "<a>"


def _text(content: str, env: dict[str, Any]) -> str:
    def button(match: re.Match[str]) -> str:
        number, written, result = match.groups()
        if result in env["sources"]:
            about = escape(f"Result {result}, from {env['sources'][result]}")
            attributes = f'class="citation" data-result="{result}" aria-label="{about}" title="{about}"'
            return f"<button {attributes}>{result}</button>"
        if result:
            return match[0]
        kind = "figure" if env["figures"][int(number)]["verified"] else "figure unverified"
        return f'<button class="{kind}" data-figure="{number}">{written}</button>'

    safe = escape(content)
    return _MARKS.sub("", safe if env.get("in_link") else _SPECIAL.sub(button, safe))
