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
