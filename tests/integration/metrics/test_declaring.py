"""Who owns a metric, and what `apply` and `doctor` do when its source changes."""

import pytest
import yaml

from config.ops.console import checks
from config.ops.errors import SetupError
from config.ops.manifest.apply import rehearse
from config.ops.manifest.document import Document
from config.ops.manifest.leftovers import Prune
from datasources.metrics import actions
from datasources.metrics.definitions import Definition
from datasources.metrics.drafting import draft
from datasources.metrics.models import Metric
from datasources.stores.models import Source
from tests.integration.metrics.conftest import fieldhand_declared


def names():
    return set(Metric.objects.values_list("name", flat=True))


def without(*metrics):
    declared = fieldhand_declared()
    declared["metrics"] = {name: each for name, each in declared["metrics"].items() if name not in metrics}
    return yaml.safe_dump(declared, sort_keys=False)


def test_a_prune_spares_what_the_admin_made_and_what_a_formula_needs(nordwind, applying):
    own = Definition(formula="2 * mrr")
    actions.save("twice", own, actions.check({"twice": own})["twice"], declared=False)
    fewer = without("jobs_completed", "revenue_per_job")
    planned = rehearse(Document("descant.yaml", fewer.encode()), prune=Prune.DECLARED).notes
    assert planned == ["Would remove metric `jobs_completed`.", "Would remove metric `revenue_per_job`."]
    before = names()
    applying(fewer, prune=Prune.DECLARED)
    assert before - names() == {"jobs_completed", "revenue_per_job"}
    with pytest.raises(SetupError, match="`mrr` is in the formula of twice"):
        applying(without("mrr"), prune=Prune.DECLARED)


def test_a_metric_that_its_sources_new_policy_breaks_is_named_by_apply_and_doctor(nordwind, applying):
    assert {finding.level for finding in checks.metrics()} == {"ok"}
    declared = {"sources": fieldhand_declared()["sources"]}
    declared["sources"]["fieldhand"]["tables"]["reviews"]["hidden"] = ["rating"]
    assert "`average_rating` no longer fits" in " ".join(applying(yaml.safe_dump(declared)).warnings)
    assert [each.text.split(":")[0] for each in checks.metrics() if each.level != "ok"] == [
        "`average_rating`"
    ]


def test_a_draft_adds_up_no_money_that_may_be_in_several_currencies(nordwind):
    proposals = {each.name: each for each in draft(Source.objects.get())}
    assert all(
        "currenc" in proposals[name].doubt
        for name in ("invoice_total", "payment_amount", "average_agreement_price")
    )
    assert not proposals["time_entry_minutes"].doubt and not {"countries", "new_accounts"} & proposals.keys()
    assert proposals["new_customers"].definition["by"]["region"] == "region_id.name"


def test_a_decimal_in_a_pipeline_is_a_number():
    text = "a: {sum: {$multiply: [$cents, 0.01]}, query: {pipeline: [{$match: {score: 4.5}}]}, name: 1.10}"
    read = Document("descant.yaml", text.encode()).data["a"]
    assert (read["sum"]["$multiply"][1], read["query"]["pipeline"][0]["$match"]["score"], read["name"]) == (
        0.01,
        4.5,
        "1.10",
    )
