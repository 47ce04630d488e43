"""The catalogues of the interface's text."""

import re

import pytest
from django.core.management import call_command

from agents.languages import catalogues, extraction
from agents.languages.catalogues import SHIPPED, catalogue_for, preferred
from config.ops.errors import SetupError


@pytest.fixture(scope="module")
def source():
    return extraction.source_text()


@pytest.fixture(autouse=True)
def own(settings, tmp_path):
    settings.DESCANT_LANGUAGES_DIR = tmp_path
    return tmp_path


def translate(file, english, worded):
    file.write_text(file.read_text().replace(f'{english}"\nmsgstr ""', f'{english}"\nmsgstr "{worded}"'))


@pytest.mark.parametrize("language", ["de", "es", "fr"])
def test_all_text_is_translated_with_its_placeholders(source, language):
    catalog = catalogues.read(SHIPPED / f"{language}.po")
    translated = {message.id for message in catalog if message.id and catalogues.forms_of(message)}
    assert translated == {message.id for message in source if message.id}, (
        "Run `descant translate --shipped`."
    )
    assert "Model-translated" in catalog.header_comment


def test_text_is_found_in_scripts_templates_and_python(source):
    nested, in_a_template = "must be valid JSON", "That failed."
    for text in (nested, in_a_template, "{count} row", "Sign in to Descant", "Looking up your data"):
        assert text in source


def test_no_script_passes_text_that_the_extractor_cannot_see():
    scripts = (extraction.ROOT / "agents").rglob("*.js")
    unseen = re.compile(r"""(?<![\w.#$])(?<!function )t\((?!\s*["']).*""")
    assert [call for file in scripts for call in unseen.findall(file.read_text())] == []


def test_the_first_language_that_has_text_is_preferred():
    assert preferred(["ja", "de-CH", "en"]) == "de-CH"
    assert preferred(["en-GB", "de"]) == "en-GB"
    assert preferred(["ja-JP", "*"]) == "ja-JP" and catalogue_for("ja-JP").language == "en"
    assert preferred(["", "../de", '"><b>']) == "en"


def test_an_operator_adds_a_language_and_rewords_another(own, capsys):
    call_command("translate", "pl", "de-CH")
    assert f"{own / 'pl.po'}: 0 of" in capsys.readouterr().out
    translate(own / "de_CH.po", '"Close', "Schliessen")
    translate(polish := own / "pl.po", '"Delete {name}', "Usuń {name}")
    translate(polish, '"Remove {name}', "Usuń {nazwa}")
    forms = 'rows"\nmsgstr[0] "{}"\nmsgstr[1] "{}"\nmsgstr[2] "{}"'
    worded = forms.format("wiersz", "{count} wiersze", "{count} wierszy")
    polish.write_text(polish.read_text().replace(forms.format("", "", ""), worded))
    call_command("translate")

    assert [catalogue_for(tag).gettext("Close") for tag in ("de-CH", "de-AT")] == ["Schliessen", "Schließen"]
    assert catalogue_for("de-CH").gettext("Save") == "Speichern"
    catalogue = catalogue_for("pl-PL")
    assert catalogue.gettext("Delete {name}", name="{name}.csv") == "Usuń {name}.csv"
    assert catalogue.gettext("Remove {name}", name="a") == "Remove a"
    assert catalogue.messages["{count} row"] == {
        "one": "wiersz",
        "few": "{count} wiersze",
        "many": "{count} wierszy",
    }


def test_a_damaged_catalogue_is_left_out_and_never_overwritten(own):
    (file := own / "de.po").write_text("not a catalogue")
    assert catalogue_for("de").gettext("Save") == "Speichern"
    with pytest.raises(SetupError, match="can't be read"):
        call_command("translate")
    assert file.read_text() == "not a catalogue"
    with pytest.raises(SetupError, match="not a language"):
        call_command("translate", "../x")
