import html
import re


def block(tag: str, text: str, **attributes: str) -> str:
    """Context for a model, in a tag that the text can't close."""
    opening = "".join(f' {name}="{html.escape(value)}"' for name, value in attributes.items())
    inside = re.sub(rf"<(?=/\s*{tag})", "&lt;", text, flags=re.IGNORECASE)
    return f"<{tag}{opening}>\n{inside}\n</{tag}>"
