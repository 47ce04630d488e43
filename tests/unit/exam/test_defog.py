from agents.evals.exam.schema import Exam
from tests.support.defog import exam_of


def test_every_choice_of_columns_is_a_right_answer(tmp_path):
    (tmp_path / "questions_gen_postgres.csv").write_text(
        "question,query,db_name,query_category,instructions\n"
        'Sort the shops.,"SELECT {name, id}, n FROM shop GROUP BY {};SELECT 1;",mall,group_by,Use ILIKE\n'
    )
    [item] = Exam.model_validate(exam_of(tmp_path)).items
    assert [reading.gold[0].query for reading in item.readings] == [
        *(f"SELECT {some}, n FROM shop GROUP BY {some}" for some in ("name", "id", "name, id")),
        "SELECT 1",
    ]
    assert (item.tenant, item.ordered) == ("mall", True)
    assert "Use ILIKE" in item.ask[0]
