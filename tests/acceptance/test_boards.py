"""Boards on Fieldhand: each viewer's own values, with no model."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from decimal import Decimal

import psycopg
import pytest

from agents.evals.scripted import Call, Say
from tests.support import fieldhand, fieldhand_groups
from tests.support.boards import Board
from tests.support.host import hosted
from tests.support.scripts import brain, call, finalize, query, report_cells
from tests.support.waiting import eventually

MARCH = {"start": "2026-03-01", "end": "2026-04-01"}
COMPLETED = {"metrics": ["jobs_completed"], **MARCH}
BY_STATUS = "SELECT status, count(*) AS jobs FROM jobs GROUP BY 1 ORDER BY 1"
QUOTED = "SELECT sum(quoted_cents) AS cents FROM jobs"
#: By group: the jobs that it sees, by SQL that knows no policy.
JOBS = {
    "owner": f"SELECT id FROM jobs WHERE account_id = '{fieldhand.account(1)}' AND deleted_at IS NULL",
    **{group: fieldhand_groups.NARROWED[group]["jobs"] for group in ("manager", "technician")},
}
IN_MARCH = "(completed_at AT TIME ZONE 'UTC' AT TIME ZONE 'Europe/Berlin')::date BETWEEN '2026-03-01' AND '2026-03-31'"


@pytest.fixture
def stack(fieldhand_stack):
    return fieldhand_stack.reset()


@pytest.fixture
def people(stack):
    return {group: stack.client("nordwind", f"{group}@acct1.example") for group in JOBS}


@pytest.fixture
def owner(people):
    return people["owner"]


def sql(text):
    return query(text, "fieldhand")


def plainly(stack, text):
    with psycopg.connect(stack.fieldhand_url) as database:
        return [list(row) for row in database.execute(text)]


def answered(stack, client, *calls, question="Tell me about it"):
    stack.script = brain(*calls, finalize("Here."))
    run = client.ask(question)
    assert run["status"] == "done", run
    return run["id"]


def queries_so_far(stack):
    return stack.sql("SELECT count(*) FROM tenants_auditentry WHERE action = 'query'")[0][0]


def test_one_board_shows_each_member_their_own_values_and_asks_no_model(stack, people, owner):
    run = answered(stack, owner, sql(BY_STATUS), sql(QUOTED))
    board = Board(owner)
    board.add("Completed", metric=COMPLETED)
    board.add("Revenue", metric={"metrics": ["revenue"], **MARCH})
    board.add("By status", run_id=run, result="r1")
    board.add("Quoted", run_id=run, result="r2")
    assert people["manager"].http.get(board.path).status_code == 404
    board.change(shared=True)
    stack.reset()

    counts = set()
    for group, jobs in JOBS.items():
        tiles, among = board.seen_by(people[group]), f"FROM jobs WHERE id IN ({jobs})"
        assert tiles["Completed"]["rows"] == plainly(
            stack, f"SELECT count(*) {among} AND status = 4 AND {IN_MARCH}"
        )
        assert tiles["By status"]["rows"] == plainly(
            stack, f"SELECT status, count(*) {among} GROUP BY 1 ORDER BY 1"
        )
        counts.add(json.dumps(tiles["By status"]["rows"]))
        for title in ("Quoted", "Revenue"):
            assert tiles[title]["status"] == ("forbidden" if group == "technician" else "ok")
            assert ("rows" in tiles[title]) == (group != "technician")
        if group != "technician":
            assert (
                Decimal(tiles["Quoted"]["rows"][0][0])
                == plainly(stack, f"SELECT sum(quoted_cents) {among}")[0][0]
            )
        else:
            assert "quoted_cents" not in json.dumps(tiles)
    assert len(counts) == 3 and stack.model.requests == []

    outsider = stack.client("other")
    assert (
        outsider.http.get(board.path).status_code == 404
        and outsider.http.get("boards").json()["results"] == []
    )
    assert people["manager"].http.patch(board.path, json={"title": "Mine"}).status_code == 403
    board.change(shared=False)
    assert people["manager"].http.get(board.path).status_code == 404


def test_viewers_of_one_scope_share_one_query_and_a_change_of_rights_holds_at_once(stack, owner):
    board = Board(owner).change(shared=True)
    board.add("All", metric={"metrics": ["jobs_completed"], "start": "2025-01-02", "end": "2026-12-02"})
    south = {"group": "manager", "attributes": {"regions": [fieldhand_groups.SOUTH]}}
    viewers = []
    for number in range(8):
        stack.backend.put(f"tenants/nordwind/members/m{number}@acct1.example", json=south).raise_for_status()
        viewers.append(hosted(stack, stack.backend, "nordwind", f"m{number}@acct1.example"))
    before = queries_so_far(stack)
    with ThreadPoolExecutor(8) as pool:
        seen = [tiles["All"]["rows"] for tiles in pool.map(board.seen_by, viewers)]
    assert queries_so_far(stack) - before == 1 and seen[0][0][0] > 0 and seen == seen[:1] * 8

    stack.backend.put("tenants/nordwind/members/m0@acct1.example", json={"attributes": {"regions": [0]}})
    assert board.seen_by(viewers[0])["All"]["rows"] == [[0]]
    stack.backend.put("tenants/nordwind/members/m0@acct1.example", json={"attributes": {}})
    assert board.seen_by(viewers[0])["All"]["reason"] == "attribute"


@pytest.mark.parametrize(
    "text",
    [
        "SELECT 'Müller GmbH' AS customer, count(*) AS n FROM jobs",
        "SELECT count(*) + 987654 AS n FROM jobs",
        "SELECT CASE WHEN status > 0 THEN 'Müller GmbH' ELSE number END AS customer FROM jobs LIMIT 3",
        "SELECT name || ' owes Müller GmbH' AS customer FROM customers LIMIT 3",
    ],
)
def test_output_that_holds_literals_reaches_only_those_who_cover_its_author(stack, people, owner, text):
    run = answered(stack, owner, sql(text), call("combine", sql="SELECT * FROM r1"))
    board = Board(owner).change(shared=True)
    for result in ("r1", "r2"):
        board.add(result, run_id=run, result=result)
    assert [(tile["status"], tile["holds_literals"]) for tile in board.seen_by().values()] == [
        ("ok", True)
    ] * 2
    seen = board.seen_by(people["technician"])
    assert [(tile["status"], tile["reason"]) for tile in seen.values()] == [("forbidden", "literals")] * 2
    assert "ller" not in json.dumps(seen) and "98765" not in json.dumps(seen)


def test_what_was_combined_computed_or_listed_is_made_afresh_for_each_viewer(stack, people, owner):
    run = answered(
        stack,
        owner,
        sql("SELECT id, status FROM jobs"),  # It is cut in the conversation.
        call("combine", sql="SELECT count(*) AS n, count(*) FILTER (status = 4) AS done FROM r1"),
        call("compute", expressions={"share": "r2.done[0] / r2.n[0] * 100"}),
        sql("SELECT DISTINCT customer_id FROM jobs"),
        sql("SELECT count(*) AS n FROM customers WHERE id IN {{r4.customer_id}}"),
    )
    board = Board(owner).change(shared=True)
    for result in ("r2", "r3", "r5"):
        board.add(result, run_id=run, result=result)
    owner.http.delete(f"conversations/{owner.run(run)['conversation_id']}").raise_for_status()
    for group in ("owner", "technician"):
        tiles, among = board.seen_by(people[group]), f"FROM jobs WHERE id IN ({JOBS[group]})"
        [[jobs, done]] = plainly(stack, f"SELECT count(*), count(*) FILTER (WHERE status = 4) {among}")
        assert tiles["r2"]["rows"] == [[jobs, done]]
        assert float(tiles["r3"]["rows"][0][0]) == pytest.approx(100 * done / jobs)
        visited = (
            f"SELECT count(*) FROM customers WHERE deleted_at IS NULL AND id IN (SELECT customer_id {among})"
        )
        assert tiles["r5"]["rows"] == plainly(stack, visited)


def test_a_figure_keeps_to_its_row_and_a_sum_by_position_refuses_another_row(stack, people, owner):
    by_region = {"metrics": ["jobs_completed"], "by": ["region"], **MARCH}
    names = (
        "SELECT r.name, count(*) AS n FROM jobs j JOIN regions r ON r.id = j.region_id GROUP BY 1 ORDER BY 1"
    )
    run = answered(
        stack,
        owner,
        sql(names),
        call("compute", expressions={"first": "r1.n[0] / sum(r1.n)"}),
        call("metric", **by_region | {"start": "2026-02-01", "grain": "month"}),
    )
    board = Board(owner).change(shared=True)
    board.add("South", run_id=run, result="r1", cell=[1, 1])
    board.add("North", run_id=run, result="r1", cell=[0, 1])
    board.add("Share", run_id=run, result="r2")
    board.add("South in March", run_id=run, result="r3", cell=[4, 2])
    own = board.seen_by()
    assert [tile["status"] for tile in own.values()] == ["ok"] * 4 and own["South"]["rows"][0][0] == "South"
    assert own["South in March"]["metric"] == COMPLETED | {"filters": {"region": ["South"]}}

    tiles = board.seen_by(people["manager"])  # Their first row is South.
    assert (tiles["South"]["rows"], tiles["South"]["shown_as"]) == (own["South"]["rows"], "number")
    assert tiles["North"]["rows"] == []
    assert (tiles["Share"]["status"], tiles["Share"]["reason"]) == ("failed", "moved")


def test_a_tile_says_whether_its_dates_follow_the_calendar(stack, owner):
    [[monday]] = plainly(stack, "SELECT date_trunc('week', now() AT TIME ZONE 'Europe/Berlin')::date")
    last_week = {"start": str(monday - timedelta(7)), "end": str(monday)}
    run = answered(
        stack,
        owner,
        call("metric", metrics=["jobs_completed"], **last_week),
        call("metric", metrics=["jobs_cancelled"], period="last month"),
        call("metric", metrics=["jobs_completed"], period="March 2026"),
        sql(f"SELECT count(*) AS n FROM jobs WHERE completed_at >= '{last_week['start']}'"),
        sql("SELECT count(*) AS n FROM jobs WHERE completed_at >= current_date - 7"),
        sql(BY_STATUS),
        call("compute", expressions={"change": "r1.jobs_completed[0] - r3.jobs_completed[0]"}),
        question="Did we do well last week?",
    )
    board = Board(owner)
    for number in range(1, 8):
        board.add(f"r{number}", run_id=run, result=f"r{number}")
    tiles = board.seen_by()
    dates = ["calendar", "calendar", "fixed", "fixed", "calendar", "none", "fixed"]
    assert [tile["dates"] for tile in tiles.values()] == dates
    assert tiles["r1"]["metric"] == {"metrics": ["jobs_completed"], "period": "last week"}
    assert {edge: tiles["r1"][edge] for edge in last_week} == last_week


def test_metric_tiles_follow_the_boards_period_and_filters_and_the_others_say_that_they_dont(
    stack, people, owner
):
    board = Board(owner).change(shared=True)
    board.add("Completed", metric={"metrics": ["jobs_completed"], "period": "last week"})
    board.add("Cancelled agreements", metric={"metrics": ["agreements_cancelled"]})
    board.add("Query", run_id=answered(stack, owner, sql(BY_STATUS)), result="r1")
    filters = {"region": ["South"], "customer_kind": ["commercial"]}
    board.change(period="March 2026").change(filters=filters)
    tiles = board.seen_by()

    def value(**body):
        return owner.http.post("metrics/query", json=COMPLETED | body).raise_for_status().json()["rows"]

    assert tiles["Completed"]["rows"] == value(filters=filters) != value()
    assert [tile["unfiltered"] for tile in tiles.values()] == [[], ["customer_kind"], list(filters)]
    assert board.seen_by(slice=json.dumps(MARCH))["Completed"]["rows"] == value()
    board.change(**MARCH)
    assert owner.http.get(board.path).json()["period"] is None
    for wrong in ({"period": "whenever"}, {"start": "2026-03-01", "end": "2026-03-01"}, {"title": " "}):
        assert owner.http.patch(board.path, json=wrong).status_code == 400


def test_a_tile_says_which_periods_are_cut_and_that_a_filter_names_nothing(stack):
    stack.backend.put("tenants/nordwind/members/whole@acct1.example", json={"group": None}).raise_for_status()
    board = Board(hosted(stack, stack.backend, "nordwind", "whole@acct1.example"))
    board.add("Weeks", metric=COMPLETED | {"grain": "week"})
    board.add("Months", metric=COMPLETED | {"grain": "month"})
    board.add("So far", metric={"metrics": ["jobs_completed"], "grain": "month"})
    assert [tile["cut_periods"] for tile in board.seen_by().values()] == [["first", "last"], [], ["last"]]
    board.change(filters={"region": ["Atlantis"]})
    assert [tile["reason"] for tile in board.seen_by().values()] == ["no_such_value"] * 3


def test_a_tile_whose_filter_names_nothing_is_refused_as_its_metric_would_be(owner):
    board, nowhere = Board(owner), COMPLETED | {"filters": {"region": ["Atlantis"]}}
    refused = board.try_to_add("Nowhere", metric=nowhere)
    assert refused.status_code == 400 and "`region` has no value" in refused.text
    assert refused.json() == owner.http.post("metrics/query", json=nowhere).json()
    board.add("South", metric=COMPLETED | {"filters": {"region": ["south"]}})
    assert {title: tile["status"] for title, tile in board.seen_by().items()} == {"South": "ok"}


def test_one_tile_fails_alone_and_only_its_author_in_full_detail_reads_the_cause(stack, people, owner):
    fragile = "SELECT 1 / (count(*) - count(*) FILTER (WHERE region_id = 11)) AS n FROM jobs"
    board = Board(owner).change(shared=True)
    board.add("Fragile", run_id=answered(stack, owner, sql(fragile)), result="r1")
    board.add("Completed", metric=COMPLETED)
    tiles = board.seen_by(people["manager"])
    assert [tile["status"] for tile in tiles.values()] == ["failed", "ok"]
    assert not {"cause", "rows"} & tiles["Fragile"].keys()

    plain = hosted(stack, stack.backend, "nordwind", "owner@acct1.example")
    stack.sql(
        "UPDATE boards_tile SET recipe = replace(recipe, 'region_id = 11', 'region_id IS NULL OR true') WHERE board_id = %s",
        board.id,
    )
    assert "division by zero" in board.seen_by()["Fragile"]["cause"]
    seen = json.dumps(board.seen_by(plain))
    assert "division" not in seen and "SELECT" not in seen and "count(" not in seen


def test_only_ones_own_results_that_can_be_made_again_are_pinned(stack, people, owner):
    conversation = owner.conversation()
    owner.http.post(
        f"conversations/{conversation}/uploads?name=a.csv", content=b"n\n1\n2\n"
    ).raise_for_status()
    stack.script = brain(
        call("combine", sql="SELECT sum(n) AS n FROM r1"),
        call("explain_change", metric="jobs_completed", **MARCH),
        finalize("Here."),
    )
    run, board = owner.ask("And this?", conversation)["id"], Board(owner)
    for result in ("r1", "r2", "r3", "r99", "x"):
        assert board.try_to_add("No", run_id=run, result=result).status_code == 422, result
    assert Board(people["manager"]).try_to_add("No", run_id=run, result="r1").status_code == 404
    assert Board(people["technician"]).try_to_add("No", metric={"metrics": ["revenue"]}).status_code == 400
    assert board.try_to_add("No").status_code == 400 and board.seen_by() == {}


def test_tiles_are_renamed_resized_moved_and_removed(owner):
    board = Board(owner)
    first, second, third = (board.add(title, metric=COMPLETED) for title in "ABC")
    assert board.add("A", metric=COMPLETED) == first
    owner.http.patch(f"{board.path}/tiles/{third}", json={"position": 0, "title": "Z", "size": "large"})
    owner.http.delete(f"{board.path}/tiles/{first}").raise_for_status()
    tiles = board.seen_by().values()
    assert [(tile["id"], tile["title"], tile["size"], tile["position"]) for tile in tiles] == [
        (third, "Z", "large", 0),
        (second, "B", "small", 1),
    ]


def test_a_reading_whose_task_or_worker_was_lost_is_taken_up_by_the_next_viewer(stack, owner):
    board = Board(owner)
    board.add("Completed", metric=COMPLETED | {"end": "2026-03-09"})
    rows = board.seen_by()["Completed"]["rows"]
    for status in ("wanted", "running"):
        stack.sql(
            "UPDATE boards_reading SET status = %s, outcome = NULL, at = now() - interval '2 min'", status
        )
        assert board.seen_by()["Completed"]["rows"] == rows


def test_a_refresh_reads_again_what_is_older_than_five_seconds(stack, owner):
    board = Board(owner)
    board.add("Completed", metric=COMPLETED | {"end": "2026-03-10"})
    as_of = board.seen_by()["Completed"]["as_of"]
    stack.sql("UPDATE boards_reading SET at = at - interval '6 s'")
    assert board.seen_by()["Completed"]["as_of"] == as_of
    assert eventually(lambda: board.seen_by(refresh=True)["Completed"]["as_of"] > as_of)


def test_the_brain_makes_a_board_in_words_and_reads_a_tile_under_the_askers_rights(stack, people, owner):
    tiles = [{"title": "Last week", "result": "r1"}, {"title": "By status", "result": "r2", "display": "bar"}]
    reads = Say(
        calls=[
            Call("metric", {"metrics": ["jobs_completed"], "period": "last week"}),
            Call("query", {"source": "fieldhand", "query": BY_STATUS}),
        ]
    )
    answered(stack, owner, reads, call("board", title="Made in words", add=tiles), question="Make me a board")
    assert "r1: it follows the calendar" in stack.requests[-1].tool_results[-1]
    [made] = [each for each in owner.http.get("boards").json()["results"] if each["title"] == "Made in words"]
    path = f"boards/{made['id']}"
    owner.http.patch(path, json={"shared": True})
    by_status = owner.http.get(path, params={"wait": 20}).json()["tiles"][1]
    assert by_status["title"] == "By status"

    answered(stack, owner, reads, call("board", title="made in words", add=tiles))
    assert "That board is shared" in stack.requests[-1].tool_results[-1]

    stack.script = brain(call("board", read=by_status["id"]), report_cells)
    [cited] = people["technician"].ask("What does this say?")["citations"]
    among = f"FROM jobs WHERE id IN ({JOBS['technician']})"
    assert cited["rows"] == plainly(stack, f"SELECT status, count(*) {among} GROUP BY 1 ORDER BY 1")
    assert cited["query"] == {"tile": "By status"}
    answered(stack, stack.client("other"), call("board", read=by_status["id"]))
    assert stack.requests[-1].tool_results[-1] == "There is no such tile."
