"""Writing a document as YAML that people can read, and that loads as the same document."""

import json

import yaml

from app.template.values import Json


class _Dumper(yaml.SafeDumper):
    pass


def _text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    """Several lines are a block, so that a script stays readable. Only double quotes keep YAML's other line breaks."""
    style = '"' if any(one in text for one in "\x85\u2028\u2029") else "|" if "\n" in text else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _text)


def as_yaml(document: Json) -> str:
    unshared = json.loads(json.dumps(document))  # or else it would write anchors
    return yaml.dump(unshared, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 20)
