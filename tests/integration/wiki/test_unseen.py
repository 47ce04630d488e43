def test_a_page_names_no_column_that_is_hidden_unlisted_or_added_since_the_last_apply(wiki):
    wiki.sql("""
        CREATE TABLE teams (id int PRIMARY KEY, org int, budget int, title text);
        CREATE TABLE staff (org int, team_id int REFERENCES teams, salary int, title text, extras jsonb);
        COMMENT ON TABLE staff IS 'Salary, bonus and extras.ledger come from the budget, by teams.title';
        COMMENT ON COLUMN staff.title IS 'The title on the door';
    """)
    labels = {"salary": {"1": "low"}}
    wiki.apply(
        tables={
            "teams": {"tenant": "org", "columns": ["id"]},
            "staff": {"tenant": "org", "hidden": ["team_id", "salary", "extras.ledger"], "labels": labels},
        }
    )
    wiki.sql("ALTER TABLE staff ADD bonus int")
    wiki.refresh()
    assert wiki.page("staff").splitlines() == [
        "# staff",
        "…, … and … come from the …, by …",
        "- org int",
        "- title text: The title on the door",
        "- extras jsonb",
    ]
    assert wiki.page("teams") == "# teams\n- id int, primary key"
