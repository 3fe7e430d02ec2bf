import pytest
import yaml

from app.template.diagnostics import TemplateError
from app.template.model.template import parse_template
from app.template.model.versions import DIALECTS, functions_of, template_versions
from tools.docs.functions import function_reference

SHARED = "Ref Fn::GetAZs Fn::Join Fn::Split Fn::Replace Fn::Base64 Fn::MemberListToMap Fn::ResourceFacade"
HOT = "get_param get_resource get_attr get_file list_join str_replace resource_facade"
CHANGES = [
    ("2013-05-23", f"{SHARED} {HOT} Fn::Select", ""),
    ("2014-10-16", "", SHARED),
    ("2015-04-30", "repeat digest", ""),
    ("2015-10-15", "str_split", "Fn::Select"),
    ("2016-04-08", "map_merge", ""),
    ("2016-10-14", "yaql map_replace if", ""),
    ("2017-02-24", "filter str_replace_strict", ""),
    ("2017-09-01", "make_url list_concat list_concat_unique str_replace_vstrict contains", ""),
    ("2018-03-02", "", ""),
    ("2018-08-31", "", ""),
    ("2021-04-16", "", ""),
]


def names(version, with_conditions=False):
    return {row["functions"] for row in functions_of(version, with_conditions)}


def test_each_hot_version_has_exactly_its_functions():
    expected = set()
    for date, added, removed in CHANGES:
        expected = (expected | set(added.split())) - set(removed.split())
        assert names(f"heat_template_version.{date}") == expected
    assert names("heat_template_version.wallaby", True) - expected == {"equals", "not", "and", "or"}
    assert names("heat_template_version.wallaby") == expected


def test_each_cloudformation_format_has_exactly_its_functions():
    common = {*SHARED.split(), "Fn::Select", "Fn::FindInMap", "Fn::GetAtt"}
    assert names("HeatTemplateFormatVersion.2012-12-12", True) == common
    assert names("AWSTemplateFormatVersion.2010-09-09") == common | {"Fn::If"}
    logic = {"Fn::If", "Fn::Equals", "Fn::Not", "Fn::And", "Fn::Or"}
    assert names("AWSTemplateFormatVersion.2010-09-09", True) == common | logic


def test_the_list_of_versions():
    rows = template_versions()
    assert [row["version"].split(".")[1] for row in rows] == ["2010-09-09", "2012-12-12", *(c[0] for c in CHANGES)]
    assert rows[0] == {"version": "AWSTemplateFormatVersion.2010-09-09", "type": "cfn", "aliases": []}
    assert rows[-1]["aliases"] == ["heat_template_version.wallaby"]
    assert functions_of("heat_template_version.1999-01-01") is None


@pytest.mark.parametrize(
    ("text", "message", "heat_type"),
    [
        ("heat_template_version: 2016-10-15", "The template version is invalid", "InvalidTemplateVersion"),
        ("heat_template_version: [1]", "The template version is invalid", "InvalidTemplateVersion"),
        ("{HeatTemplateFormatVersion: 2012-12-12, heat_template_version: pike}", "Ambiguous", "InvalidTemplateVersion"),
        ("resources: {}", "Template format version not found.", "HTTPBadRequest"),
    ],
)
def test_a_bad_version_is_refused(text, message, heat_type):
    with pytest.raises(TemplateError, match=message) as caught:
        parse_template(text, "t.yaml")
    assert caught.value.diagnostics[0].heat_type == heat_type


@pytest.mark.parametrize(
    ("before", "since", "body"),
    [
        ("2016-04-08", "newton", "conditions: {a: true}"),
        ("2016-04-08", "newton", "resources: {a: {type: T, external_id: x}}"),
        ("2016-04-08", "newton", "resources: {a: {type: T, deletion_policy: retain}}"),
        ("2015-04-30", "2015-10-15", "resources: {a: {type: T}}\noutputs: {o: {value: {get_attr: [a]}}}"),
        ("newton", "ocata", "parameters: {a: {type: number, default: 1, constraints: [modulo: {step: 2, offset: 1}]}}"),
        ("ocata", "pike", "conditions: {a: {yaql: {expression: 'true'}}}"),
        ("pike", "queens", "parameters: {a: {type: number, default: 1, tags: [x]}}"),
        ("rocky", "wallaby", "outputs: {o: {value: {if: [true, 1]}}}"),
    ],
)
def test_a_feature_needs_its_version(build, before, since, body):
    assert build(f"heat_template_version: {before}\n{body}").errors
    assert build(f"heat_template_version: {since}\n{body}").errors == []


def test_a_newer_function_is_data_with_a_warning(build):
    built = build("heat_template_version: 2015-10-15\noutputs: {o: {value: {map_merge: []}}}")
    assert built.output() == {"map_merge": []}
    assert built.warnings[0].hint == "the function needs heat_template_version: 2016-04-08"


@pytest.mark.parametrize("entry", function_reference(), ids=lambda entry: entry.name)
def test_each_example_in_the_reference_is_well_formed(build, entry):
    dialect = next(d for d in DIALECTS if d.date == (entry.versions or entry.condition_versions)[-1])
    example = yaml.safe_load(entry.example)
    if not entry.versions:
        example = {"if" if dialect.is_hot else "Fn::If": [example, 1, 2]}
    sections = {
        "parameters": {"stage": {"type": "string", "default": "live"}},
        "conditions": {"is_live": True, "is_large": True},
        "resources": {"server": {"type": "T"}},
        "outputs": {"o": {"value": example}},
    }
    if not dialect.is_hot:
        sections = {
            "Parameters": {"Stage": {"Type": "String", "Default": "live"}},
            "Conditions": {"IsLive": True, "IsLarge": True},
            "Resources": {"server": {"Type": "T"}},
            "Outputs": {"o": {"Value": example}},
        }
        dialect = DIALECTS[0]
    elif "conditions" not in dialect.sections:
        del sections["conditions"]
    assert build({dialect.key: dialect.date, **sections}).errors == []
