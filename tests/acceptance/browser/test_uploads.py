"""Attaching spreadsheets in the chat."""

from playwright.sync_api import expect

from tests.support.scripts import brain, call, finalize
from tests.support.spreadsheets import as_xlsx
from tests.unit.files.test_reports import CREWS, INVOICES, REPORTS


def attach(person, **files):
    expect(person.box).to_be_visible()
    payloads = [{"name": name, "mimeType": "text/csv", "buffer": data} for name, data in files.items()]
    person.page.locator("input[type=file]").set_input_files(payloads)


def test_a_file_and_its_notes_stay_in_the_thread_and_evidence_leads_back(stack, ann):
    stack.script = brain(
        call("combine", sql="SELECT sum(fee) AS rent FROM r1"),
        call("compute", expressions={"yearly": "r2.rent[0] * 12"}),
        finalize("That is 11,220 [r3] a year."),
    )
    attach(ann, **{"rents.xlsx": as_xlsx(REPORTS["subtotals and a total"].grid)})
    waiting, sent = ann.page.locator(".composer .upload"), ann.turns.last.locator(".upload")
    expect(waiting).to_contain_text('rows 4 ("Leeds Together")')
    ann.page.reload()
    expect(waiting).to_contain_text("rents.xlsx4 rows")
    ann.ask("What is the rent for a year?")
    for _ in ("as sent", "after a reload"):
        expect(sent).to_contain_text('rows 4 ("Leeds Together")')
        expect(waiting).to_have_count(0)
        ann.page.reload()
    expect(sent).to_be_visible()
    ann.answer.locator(".figure").click()
    expect(ann.dialog.locator(".upload")).to_contain_text("Set aside as totals")
    ann.press("r1 · rents.xlsx")
    expect(ann.dialog.locator("tbody tr")).to_have_count(4)
    ann.press("Preview rents.xlsx")
    expect(ann.dialog.get_by_label("Use row 8")).not_to_be_checked()


def test_a_member_chooses_the_sheet_and_rows_on_a_phone(stack, visit, anns_cookies):
    ann = visit(stack.url, storage_state=anns_cookies, viewport={"width": 375, "height": 700})
    attach(ann, **{"rents.xlsx": as_xlsx(CREWS, before=INVOICES)})
    ann.page.get_by_role("button", name="Preview rents.xlsx").dblclick()
    expect(ann.page.locator("dialog")).to_have_count(1)
    ann.dialog.get_by_label("Sheet").select_option("Old")
    ann.dialog.get_by_label("Use row 5").uncheck()
    expect(ann.dialog).to_contain_text('Left out by choice: row 5 ("N lost")')
    ann.page.get_by_role("button", name="Use this").dblclick()
    expect(ann.page.locator("dialog")).to_have_count(0)
    ann.page.reload()
    expect(ann.page.locator(".composer .upload")).to_contain_text('Only sheet "Old" was read')
    assert ann.page.evaluate("document.documentElement.scrollWidth") == 375
    ann.press("Preview rents.xlsx")
    expect(ann.dialog.get_by_label("Use row 5")).not_to_be_checked()
    ann.close_dialog()
    ann.page.get_by_role("button", name="Remove rents.xlsx").dblclick()
    expect(ann.page.locator(".composer .upload, .notices .note")).to_have_count(0)


def test_each_bad_file_has_its_own_message_or_choice(stack, ann):
    odd = "Größe;10;20\nKöln;1;2\nZürich;3;5\n".encode("mac-roman")
    attach(ann, **{"empty.csv": b"", "good.csv": b"a,b\nx,1\n", "broken.xlsx": b"PK..", "odd.csv": odd})
    expect(ann.dialog).to_contain_text('"10" looks like data')
    expect(ann.dialog).not_to_contain_text("header_row=")
    ann.close_dialog()
    messages = ann.page.locator(".composer .note")
    expect(messages).to_contain_text(
        [
            "empty.csv was not attached. The file is empty.",
            "broken.xlsx was not attached. This is not",
            "odd.csv",
        ]
    )
    ann.press("Choose how to read it")
    ann.dialog.get_by_label("Header row").select_option("1")
    expect(ann.dialog).to_contain_text("2 rows and 3 columns")
    ann.dialog.get_by_label("Encoding").select_option("mac-roman")
    expect(ann.dialog).to_contain_text("Zürich")
    ann.press("Use this")
    expect(ann.page.locator(".composer .chip")).to_contain_text(["good.csv1 row", "odd.csv2 rows"])
    expect(messages).to_have_count(2)
