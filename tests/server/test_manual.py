import re

from stoker.settings import Settings, variable
from tests.support.files import ROOT


def test_the_table_of_settings_is_whole_and_its_numbers_are_the_defaults():
    rows = dict(
        re.findall(r"^\| `(STOKER_\w+)` \|(.*?)\|", (ROOT / "docs" / "reference/settings.md").read_text(), re.M)
    )
    assert set(rows) == set(map(variable, Settings.model_fields))
    for name, field in Settings.model_fields.items():
        if type(field.default) in (int, float):
            assert float(rows[variable(name)]) == field.default, name


def test_every_message_on_the_page_of_errors_is_in_the_code():
    files = [file for package in ("api", "app", "stoker") for file in (ROOT / package).rglob("*.py")]
    code = "\n".join(file.read_text(encoding="utf-8") for file in files)
    messages = re.findall(r"^\| `(.*?)` \|", (ROOT / "docs/reference/errors.md").read_text(encoding="utf-8"), re.M)
    assert messages and not [part for message in messages for part in message.split("…") if part not in code]
