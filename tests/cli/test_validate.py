import json

import pytest
from typer.testing import CliRunner

from stoker.cli import build_cli
from tests.support.files import EXAMPLES

OUTER = """\
heat_template_version: 2021-04-16
parameters:
  size: {type: number}
resources:
  secret:
    type: OS::Heat::RandomString
    properties:
      lenght: 8
  inner:
    type: inner.yaml
"""
INNER = """\
heat_template_version: 2021-04-16
resources:
  port:
    type: Stoker::Local::Prot
"""


def validate(*arguments):
    return CliRunner().invoke(build_cli(()), ["validate", *map(str, arguments)], catch_exceptions=False)


@pytest.fixture
def faulty(tmp_path):
    (tmp_path / "outer.yaml").write_text(OUTER)
    (tmp_path / "inner.yaml").write_text(INNER)


@pytest.mark.parametrize("template", ["first.yaml", "nested/site.yaml", "web_group/web_group.yaml"])
def test_the_examples_are_valid_and_nothing_is_stored(tmp_path, template):
    result = validate("-t", EXAMPLES / template, "-e", EXAMPLES / "nested/environment.yaml")
    assert (result.exit_code, result.output) == (0, f"{EXAMPLES / template} is valid\n")
    assert not list(tmp_path.iterdir())


def test_every_problem_is_told_at_once_with_its_place_and_a_hint(faulty):
    result = validate("-t", "outer.yaml", "-P", "size=big")
    assert result.exit_code == 1
    for told in ("inner.yaml:4:", "outer.yaml:8:7:", "resources.secret", "did you mean 'length'?", "big", "3 errors"):
        assert told in result.output


def test_json(faulty):
    result = validate("-t", "outer.yaml", "--format", "json")
    report = json.loads(result.stdout)
    assert (result.exit_code, report["valid"]) == (1, False)
    assert [(one["file"], one["line"], one["hint"]) for one in report["diagnostics"]] == [
        ("inner.yaml", 4, "did you mean 'Stoker::Local::Port'?"),
        ("outer.yaml", 8, "did you mean 'length'?"),
    ]


def test_a_file_that_is_not_yaml(tmp_path):
    (tmp_path / "broken.yaml").write_text("resources: [\n")
    result = validate("-t", "broken.yaml")
    assert result.exit_code == 1
    assert result.output.startswith("broken.yaml:2:")
