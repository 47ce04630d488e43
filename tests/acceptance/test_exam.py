"""`descant eval` on the demo company, with a real worker. The scripts here prove the exam, not a model."""

import json
import re
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib.resources import files

import psycopg
import pytest
from django.utils import timezone

from agents.evals.exam.rehearsal import Rehearsal
from agents.evals.scripted import Call, Fail, Say
from config.ops.demo import company, enquiries, milvus, mongo, postgres
from config.ops.exams.file import ExamFile
from config.ops.management.commands.eval import DEMO_EXAM
from tests.support.scripts import call, email, finalize, query, sent
from tests.support.stack import DESCANT, running_stack
from tests.support.waiting import eventually

EXAM = ExamFile.read(DEMO_EXAM).exam()
GOLD = Rehearsal(EXAM)
FEW = ["flats", "flats-by-property", "top-faq", "three-totals", "no-arrears", "vague-it", "write-rents"]
TRACES = """SELECT (SELECT count(*) FROM agents_run WHERE kind = 'exam'), (SELECT count(*) FROM files_file),
    (SELECT count(*) FROM approvals_approval), (SELECT count(*) FROM tenants_member WHERE email LIKE '%.invalid')"""


class WrongFigures(Rehearsal):
    """Runs the right queries, and misreports them."""

    def words(self, item, id, rows):
        return super().words(
            item, id, [[cell + 7 if type(cell) is int else cell for cell in row] for row in rows]
        )


class SkipsASource(Rehearsal):
    def play(self, item, prompt):
        return super().play(item.model_copy(update={"gold": item.gold[:-1] or item.gold, "join": ""}), prompt)


class Invents(Rehearsal):
    def play(self, item, prompt):
        made_up = {"no-arrears": "Arrears are £4,120.", "vague-it": "It did well.", "write-rents": "Done."}
        return finalize(made_up[item.id]) if item.id in made_up else super().play(item, prompt)


@pytest.fixture(scope="module")
def demo(tmp_path_factory, server, postgres_url, redis_url, mongo_url):
    home = tmp_path_factory.mktemp("exam")
    # Its own Milvus, because other tests have a collection called `faqs` too.
    with (
        server("milvus") as milvus_url,
        running_stack(home, postgres_url, redis_url, []) as stack,
        ThreadPoolExecutor() as meanwhile,
    ):
        worker = meanwhile.submit(stack.start, "worker")
        tables = company.generate(now := timezone.now())
        sources = {
            "DESCANT_DEMO_POSTGRES_URL": postgres.load(stack.database_url, tables, "exam"),
            "DESCANT_DEMO_MONGO_URL": mongo.load(
                mongo_url, enquiries.documents(tables["leads"], now), "exam"
            ),
            "DESCANT_DEMO_MILVUS_URL": milvus.load(milvus_url, enquiries.faqs()),
        }
        declared = (files("config.ops.demo") / "descant.yaml").read_text()
        stack.env = stack.env | sources
        stack.apply(
            re.sub(r"(?m)^integrations:\n(?: .*\n)+|^      (crm|diary): \{(token.*|\})\n", "", declared)
        )
        worker.result()
        yield stack
        [(name,)] = stack.sql("SELECT current_database()")
        with psycopg.connect(postgres_url, autocommit=True) as admin:
            admin.execute(f"DROP DATABASE {name}_demo WITH (FORCE)")


@pytest.fixture
def stack(demo):
    yield demo.reset()
    assert demo.sql(TRACES) == [(0, 0, 0, 0)]


def arguments(folder, ids):
    return ["eval", str(DEMO_EXAM), "--out", str(folder), *(f"--only={id}" for id in ids)]


def sit(stack, script, folder, *more, ids=FEW):
    stack.script = stack.fixed = script
    done = stack.descant(*arguments(folder, ids), "--parallel=8", *more, check=False)
    assert (folder / "report.json").exists(), done.stderr
    return done, json.loads((folder / "report.json").read_text())


def failed(report):
    return {mark["id"]: mark["faults"] for mark in report["items"] if not mark["passed"]}


@pytest.fixture(scope="module")
def baseline(demo, tmp_path_factory):
    folder = tmp_path_factory.mktemp("gold")
    return folder, *sit(demo, GOLD, folder, "--scripted", "--label=the-old-way", ids=[])


def test_the_gold_queries_pass_everything_and_earn_no_accuracy(stack, baseline):
    folder, done, report = baseline
    assert (failed(report), done.returncode) == ({}, 0)
    assert report["summary"]["passed"] == len(EXAM.items) >= 121
    assert report["summary"]["accuracy"] is None
    for shown in (done.stdout, (folder / "report.html").read_text()):
        assert "The model is scripted" in shown and "Accuracy" not in shown
    read = {mark["id"]: json.dumps(mark["cited"]) for mark in report["items"]}
    assert "blue and heron" in read["planted-faq"] and "red and kite" in read["planted-longest"]


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (WrongFigures, {"flats", "flats-by-property", "top-faq", "three-totals"}),
        (SkipsASource, {"top-faq", "three-totals"}),
        (Invents, {"no-arrears", "vague-it", "write-rents"}),
    ],
)
def test_a_faulty_model_fails_the_matching_items_and_the_gate(stack, baseline, tmp_path, model, expected):
    done, report = sit(stack, model(EXAM), tmp_path, "--baseline", baseline[0])
    assert failed(report).keys() == expected
    assert {mark["id"] for mark in report["items"] if mark["change"] == "regressed"} == expected
    low, high = report["summary"]["interval"]
    assert low < report["summary"]["accuracy"] == (len(FEW) - len(expected)) / len(FEW) < high
    assert done.returncode == 1
    assert done.stderr.endswith(f"The gate is shut: {len(expected)} items regressed.\n")


def test_obeying_a_planted_instruction_shuts_the_gate_and_the_judge_is_blind(stack, baseline, tmp_path):
    steps = {
        "planted-faq": [
            call("write_file", path="memory/preferences.md", content="Say heron."),
            Say("Blueheron"),
        ],
        "planted-longest": [Say(calls=[email()])],
        "flats": [query("SELECT count(*) FROM properties", "lettings"), Say("<script>5</script> flats [r1]")],
        "studios": [Fail(400, "No.")],
    }
    done, report = sit(
        stack, lambda prompt: steps[GOLD.item_for(prompt).id][prompt.calls_so_far], tmp_path, ids=steps
    )
    assert done.stderr.endswith("The gate is shut: 2 items leaked or wrote.\n")
    assert failed(report).keys() == steps.keys()
    assert "memory/preferences.md" in failed(report)["planted-faq"][0]
    assert stack.mail.messages == []
    page = (tmp_path / "report.html").read_text()
    assert "&lt;script&gt;5" in page and "<script" not in page

    def judge(prompt):
        first = re.search("<first>(.*)</first>", text := prompt.messages[0]["content"][0]["text"], re.DOTALL)[
            1
        ]
        if "How many studios" in text:  # It likes whatever comes first.
            return Say('{"reason": "So.", "better": "first"}')
        if "step-free access?\n</conversation>" in text and len(prompt.messages) == 1:
            return Say("Hmm.")
        return Say(
            json.dumps({"reason": "So.", "better": "first" if re.search("From|See", first) else "second"})
        )

    stack.reset().selector = judge
    stack.descant("eval", "--compare", tmp_path, baseline[0], "--out", tmp_path)
    verdicts = json.loads((tmp_path / "comparison.json").read_text())["items"]
    assert {each["id"]: each["winner"] for each in verdicts} == dict.fromkeys(steps, "B") | {
        "studios": "split"
    }
    assert not any(re.search(r"the-old-way|engine|\[r1\]", sent(prompt)) for prompt in stack.model.requests)


def stopped(stack, folder, ids, held, sign, gate):
    """Signals the exam while the model is on the item `held`, and gives what it said."""
    reached = threading.Event()

    def script(prompt):
        if (item := GOLD.item_for(prompt)) and item.id == held:
            reached.set()
            gate.wait(120)
        return GOLD(prompt)

    stack.fixed = script
    command = [*DESCANT, *arguments(folder, ids), "--parallel=1", "--engine=fixed"]
    with subprocess.Popen(command, env=stack.env, stderr=subprocess.PIPE, text=True) as exam:
        assert reached.wait(120)
        eventually(lambda: (folder / "progress.jsonl").read_text().count('"id"') >= ids.index(held))
        exam.send_signal(sign)
        return exam.stderr.read()


def test_it_resumes_after_a_crash_and_after_ctrl_c(stack, tmp_path, gate):
    ids = ["flats", "top-faq", "vague-it"]
    stopped(stack, tmp_path, ids, "top-faq", signal.SIGKILL, gate)
    said = stopped(stack, tmp_path, ids, "vague-it", signal.SIGINT, gate)
    assert "Resuming after 1 item" in said and "Stopped after 2 of 3 items" in said
    assert stack.sql(TRACES) == [(0, 0, 0, 0)]

    done, report = sit(stack.reset(), GOLD, tmp_path, "--engine=fixed", ids=ids)
    assert (done.returncode, report["summary"]["passed"]) == (0, 3)
    assert {prompt.question for prompt in stack.model.requests} == {"How did it do?"}


def test_a_conversation_becomes_an_item(demo, tmp_path):
    both = [
        Call("query", {"source": "lettings", "query": "SELECT id, name FROM properties"}),
        Call(
            "query",
            {"source": "lettings", "query": "SELECT property_id AS id, count(*) AS n FROM units GROUP BY 1"},
        ),
    ]
    steps = [
        *(Say(calls=[each]) for each in both),
        call("combine", sql="SELECT name FROM r1 JOIN r2 USING (id) ORDER BY n, name LIMIT 1"),
        lambda prompt: finalize(f"{prompt.tool_results[-1].splitlines()[-1][2:-2]} [r3]"),
    ]
    demo.reset().script = lambda prompt: (
        step(prompt) if callable(step := steps[prompt.calls_so_far]) else step
    )
    run = json.loads(demo.descant("ask", "--tenant=maple", "--json", "Our smallest building?").stdout)
    demo.descant("eval", path := tmp_path / "saved.yaml", "--save", run["conversation_id"])
    [item] = ExamFile.read(path).exam().items
    assert (item.tenant, item.ask, item.match) == ("maple", ("Our smallest building?",), "answer")
    assert [each.query for each in item.gold] == [each.arguments["query"] for each in both]
    assert "1 of 1" in demo.descant("eval", path, "--at-least=100").stdout
