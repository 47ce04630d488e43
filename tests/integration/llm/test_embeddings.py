import base64
import math
import struct

import pytest

from agents.llm.embeddings import BATCH, embed
from workspace.knowledge.embedding import EmbeddingError

MODEL = "openai/text-embedding-3-small"


def similarity(one, other):
    return sum(a * b for a, b in zip(one, other, strict=True))


@pytest.fixture
def post(provider, http):
    return lambda **body: http.post(f"{provider.url}/v1/embeddings", json={"model": "small", **body})


@pytest.mark.parametrize("model", [MODEL, f"openrouter/{MODEL}"])
def test_texts_that_share_words_are_near(provider, model):
    rent, late, boiler = embed(model, ["Rent is late", "late RENT, again", "The boiler broke"])
    assert len(rent) == 1536
    assert math.hypot(*rent) == pytest.approx(1)
    assert similarity(rent, late) > 0.5 > 0.1 > similarity(rent, boiler)


def test_many_texts_go_in_batches_and_keep_their_order(provider):
    texts = [f"flat {number}" for number in range(BATCH + 2)]
    vectors = embed(MODEL, texts)
    assert [len(body["input"]) for body in provider.embedding_requests] == [BATCH, 2]
    assert [vectors[1], vectors[-1]] == embed(MODEL, [texts[1], texts[-1]])


def test_no_texts_need_no_request(provider):
    assert embed(MODEL, []) == []
    assert provider.embedding_requests == provider.rejections == []


@pytest.mark.parametrize("key", ["", "sk-wrong-0123456789"])
def test_a_missing_or_wrong_key_names_its_variable(provider, monkeypatch, key):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    with pytest.raises(EmbeddingError, match="OPENAI_API_KEY") as caught:
        embed(MODEL, ["rent"])
    assert "sk-" not in str(caught.value)


def test_a_closed_port_is_named(provider, monkeypatch, closed_port):
    monkeypatch.setenv("OPENAI_API_BASE", f"http://127.0.0.1:{closed_port}")
    with pytest.raises(EmbeddingError, match=rf"Can't connect .*:{closed_port}"):
        embed(MODEL, ["rent"])


@pytest.mark.parametrize(
    ("text", "why"), [("", "empty"), ("rent " * 8000, "text is too long")], ids=["empty", "long"]
)
def test_a_refused_text_says_why(provider, text, why):
    with pytest.raises(EmbeddingError, match=why):
        embed(MODEL, ["rent", text])


def test_an_unknown_provider_is_refused(provider):
    with pytest.raises(EmbeddingError, match="neither"):
        embed("nobody/model", ["rent"])


def test_both_encodings_give_the_same_vector(post):
    floats = post(input="late rent", dimensions=64).json()
    packed = post(input=["late rent"], dimensions=64, encoding_format="base64").json()
    unpacked = struct.unpack("<64f", base64.b64decode(packed["data"][0]["embedding"]))
    assert floats["data"][0]["embedding"] == list(unpacked)
    assert floats["usage"] == {"prompt_tokens": 3, "total_tokens": 3}


@pytest.mark.parametrize(("given", "count"), [("?!", 1), ([5, 6], 1), ([[5], [6]], 2), (["a"] * 2048, 2048)])
def test_every_form_of_input_gives_unit_vectors(post, given, count):
    data = post(input=given, dimensions=2).json()["data"]
    assert [math.hypot(*item["embedding"]) for item in data] == pytest.approx([1] * count)


@pytest.mark.parametrize(
    ("body", "why"),
    [
        ({}, "input: Field required"),
        ({"input": ""}, "empty"),
        ({"input": []}, "empty"),
        ({"input": ["a", ""]}, "empty"),
        ({"input": ["a", 1]}, "expected a string"),
        ({"input": ["a"] * 2049}, "2048"),
        ({"input": "a" * (4 * 8192 + 1)}, "8192"),
        ({"input": ["a" * 32_000] * 38}, "300000"),
        ({"input": "a", "dimensions": 0}, "dimensions"),
        ({"input": "a", "encoding_format": "hex"}, "encoding_format"),
    ],
)
def test_the_documented_rules_are_enforced(post, body, why):
    response = post(**body)
    assert response.status_code == 400
    assert why in response.json()["error"]["message"]
