import pytest

from config.ops.errors import SetupError
from config.ops.exams.file import ExamFile, append

HEAD = "name: x\ntenant: acme\nsource: pms\nitems:\n  - id: a\n    ask: Well?\n"


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("    glod: q\n", "line 7: items.0.glod: unknown key. Did you mean `gold`?"),
        (
            "    gold:\n      - query: q\n        sorce: b\n",
            "line 9: items.0.gold.0.sorce: unknown key. Did you mean `source`?",
        ),
        ("", "line 5: items.0: give a `gold` query"),
        ("    expect: refuse\n", "line 7: items.0.expect: Input should be 'answer', 'decline' or 'question'"),
        ("    gold: q\n    never: '('\n", "line 8: items.0.never.0: not a regular expression"),
        ("    gold: q\n  - {id: a, ask: b, gold: q}\n", "line 8: items.1.id: an earlier item"),
        ("    gold: q\n  - {id: b, ask: ' ', gold: q}\n", "line 8: items.1.ask.0: The message is empty"),
        ("    gold: q\n    source: ''\n", "line 7: items.0.gold.0: give a `source`"),
    ],
)
def test_a_mistake_names_its_key_and_line(rest, message):
    with pytest.raises(SetupError) as raised:
        ExamFile("x.yaml", (HEAD + rest).encode()).exam()
    assert str(raised.value).startswith(f"x.yaml, {message}")


def test_a_saved_item_reads_back_as_it_was(tmp_path):
    (path := tmp_path / "x.yaml").write_text(before := f"# Ours\n{HEAD}    gold: q\n")
    query = {"pipeline": [{"$match": {"a": {"$gt": 0.5}, "b": "007", "c": "1.5"}}]}
    append(path, {"id": "b", "ask": "Is ${PATH}: 'so'?\n\n  - no", "gold": {"query": query}})
    saved = ExamFile.read(path).exam().items[1]
    assert (saved.ask, saved.gold[0].query) == (("Is ${PATH}: 'so'?\n\n  - no",), query)
    assert path.read_text().startswith(before)


def test_a_file_that_an_item_would_break_is_left_alone(tmp_path):
    (path := tmp_path / "x.yaml").write_text(before := f"{HEAD}    gold: q\ncredit: Ours\n")
    with pytest.raises(SetupError, match="its last key"):
        append(path, {"id": "b", "ask": "Well?", "gold": "q"})
    assert path.read_text() == before
