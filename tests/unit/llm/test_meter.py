import pytest

from agents.evals.scripted.meter import Part, PromptCache

SONNET = "claude-sonnet-4-6"


def text(tokens, ttl=None, letter="a"):
    mark = {"cache_control": {"type": "ephemeral", "ttl": ttl}} if ttl else {}
    return Part({"type": "text", "text": letter * 4 * tokens, **mark})


@pytest.fixture
def send():
    now = [0]
    cache = PromptCache(lambda: now[0])

    def bill(*parts, model=SONNET, after=0):
        now[0] += after
        rule = cache.bill_by_marks if "claude" in model else cache.bill_automatically
        cache.commit(result := rule(model, list(parts)))
        return result

    return bill


@pytest.mark.parametrize(
    ("model", "minimum"), [(SONNET, 1024), ("anthropic/claude-haiku-4.5", 4096), ("claude-sonnet-5-5", 512)]
)
def test_a_prefix_below_the_minimum_goes_uncached(send, model, minimum):
    assert send(text(minimum - 1, "5m"), model=model).uncached == minimum - 1
    assert send(text(minimum, "5m"), model=model).written == minimum


def test_a_bill_splits_into_read_written_and_uncached(send):
    send(text(2000, "1h"))
    bill = send(text(2000), text(400, "1h"), text(30, "5m"), text(5))
    assert (bill.read, bill.written, bill.written_for_an_hour, bill.uncached) == (2000, 430, 400, 5)


@pytest.mark.parametrize(("added", "read"), [(19, 2000), (20, 0)])
def test_a_mark_checks_twenty_blocks_counting_its_own(send, added, read):
    send(text(2000, "5m"))
    assert send(text(2000), *[text(1)] * (added - 1), text(1, "5m")).read == read


def test_entries_are_written_only_at_marks(send):
    send(text(2000), text(10, "5m"))
    assert send(text(2000), text(10, "5m", letter="b")).read == 0


@pytest.mark.parametrize(("ttl", "seconds"), [("5m", 300), ("1h", 3600)])
def test_an_entry_lives_from_its_last_use(send, ttl, seconds):
    reads = [send(text(2000, ttl), after=after).read for after in (0, seconds - 1, seconds - 1, seconds)]
    assert reads == [0, 2000, 2000, 0]


def test_another_model_or_an_earlier_change_misses(send):
    send(text(1), text(2000, "5m"))
    assert send(text(1), text(2000, "5m"), model="claude-sonnet-5-5").read == 0
    assert send(text(1, letter="b"), text(2000, "5m")).read == 0


@pytest.mark.parametrize(("shared", "read"), [(1023, 0), (1024, 1024), (1151, 1024), (1152, 1152)])
def test_openai_caches_unmarked_in_steps_of_128(send, shared, read):
    assert send(text(shared), text(500, letter="b"), model="gpt-4o").written == 0
    assert send(text(shared), text(500, letter="c"), model="gpt-4o").read == read
