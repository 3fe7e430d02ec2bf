"""Coverage-guided fuzzing of the template loader and its functions with atheris; see docs/concepts/security.md.

Any exception but a TemplateError is a finding, and so is an input that outlasts libFuzzer's -timeout.
"""

import json
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from random import Random

import atheris
import yaml

from app.template.binding.binder import bind

with atheris.instrument_imports(include=["app"]):
    from app.template.binding.parameters import resolve_parameters
    from app.template.diagnostics import TemplateError
    from app.template.environment.environment import merge_environments, parse_environment
    from app.template.expressions import evaluate
    from app.template.model.template import parse_template
    from app.template.yaml.loading import load_document

ROOT = Path(__file__).parents[2]
SEEDS = (
    """heat_template_version: wallaby
parameter_groups: [{label: a, parameters: [n]}]
parameters:
  n: {type: number, default: 3, constraints: [{range: {min: 1, max: 9}}, {modulo: {step: 2, offset: 1}}]}
  s: {type: string, default: ab, hidden: true, constraints: [{allowed_pattern: "a.*"}, {length: {min: 1}}]}
  l: {type: comma_delimited_list, default: "a,b", constraints: [{allowed_values: [a, b]}]}
  j: {type: json, default: {a: [1, 2]}}
conditions:
  c: {and: [{equals: [{get_param: n}, 3]}, {not: {contains: [a, {get_param: l}]}}]}
resources:
  a: &a {type: T, condition: c, properties: {p: {if: [c, {get_param: [j, a, 0]}, !!binary YQ==]}}}
  b: {<<: *a, depends_on: a, deletion_policy: Retain, metadata: {m: {get_attr: [a, x, 0]}}}
outputs:
  a: {value: {str_replace: {template: x, params: {x: {list_join: [",", {str_split: [",", "a,b"]}]}}}}}
  b: {value: {repeat: {for_each: {x: [1, 2]}, template: {k: x}, permutations: false}}}
  c: {value: {map_replace: [{map_merge: [{a: 1}, {b: 2}]}, {keys: {a: c}}]}}
  d: {value: {make_url: {host: h, port: 1, query: {a: {digest: [md5, a]}}}}}
  e: {value: {filter: [[1], {list_concat_unique: [[1], [2]]}]}}
""",
    """AWSTemplateFormatVersion: '2010-09-09'
Parameters: {P: {Type: Number, Default: 1, MinValue: 0, AllowedValues: [1], NoEcho: true}}
Mappings: {M: {a: {b: c}}}
Conditions: {C: {"Fn::Equals": [{Ref: P}, 1]}}
Resources: {R: {Type: T, Properties: {p: {"Fn::Select": [0, {"Fn::Split": [",", {"Fn::FindInMap": [M, a, b]}]}]}}}}
Outputs: {O: {Value: {"Fn::Join": ["", [{"Fn::GetAtt": [R, a]}, {"Fn::Base64": a}]]}}}
""",
    """parameters: {a: 1}
parameter_merge_strategies: {default: deep_merge}
event_sinks: [{type: webhook, target: t}]
resource_registry: {"A::*": "B::*", resources: {"r*": {hooks: [pre-create], restricted_actions: replace}}}
""",
)


class AnyScope:
    def __init__(self, parameters):
        self.parameter = parameters.get

    def __getattr__(self, name):
        return lambda *_: {"attributes": {}, "availability_zones": []}.get(name, "text")


def load(data):
    with suppress(TemplateError):
        environment = parse_environment(data, "e.yaml")
        merge_environments([environment, environment], {})
    with suppress(TemplateError):
        template = parse_template(data, "t.yaml")
        values, problems = resolve_parameters(template, {}, {})
        if not any(problem.severity == "error" for problem in (*template.diagnostics, *problems)):
            bound = bind(template, values)
            if not any(problem.severity == "error" for problem in bound.diagnostics):
                for output in bound.outputs.values():
                    with suppress(TemplateError):
                        evaluate(output.value, AnyScope(values))


def places(node):
    for key in list(node) if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
        yield node, key
        yield from places(node[key])


PARTS = [node[key] for text in SEEDS for node, key in places(yaml.safe_load(text.replace("!!binary ", "")))]
KEYS = sorted({key for part in PARTS if isinstance(part, dict) for key in part})
ODD = [
    None,
    True,
    -1,
    0,
    1.5,
    1e308,
    10**30,
    float("nan"),
    "",
    "-1",
    "1e999",
    "²",
    "\0",
    "\ud800",
    [],
    {},
    [[]],
    [None],
]


def mutate(data, longest, seed):
    """Random bytes seldom get past the parser, so two changes in three keep the syntax and swap a key or a value."""
    random = Random(seed)
    with suppress(TemplateError):
        if random.randrange(3) and (found := list(places(tree := load_document(data, "t.yaml").data))):
            node, key = random.choice(found)
            if isinstance(node, dict) and not random.randrange(4):
                node[random.choice(KEYS)] = node.pop(key)
            else:
                node[key] = random.choice(random.choice((PARTS, ODD)))
            return json.dumps(tree).encode()[:longest]
    return atheris.Mutate(data, longest)


def main():
    texts = [*SEEDS, *(path.read_text() for path in (ROOT / "examples").rglob("*.yaml"))]
    texts += [json.dumps(yaml.safe_load(text), default=str) for text in SEEDS]
    with tempfile.TemporaryDirectory() as corpus:
        for number, text in enumerate(texts):
            Path(corpus, str(number)).write_text(text)
        atheris.Setup([sys.argv[0], "-timeout=20", "-max_len=4096", *sys.argv[1:], corpus], load, custom_mutator=mutate)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
