"""What a group member's revision is a hash of: its values, the files it reaches and the environment it uses.

The result must be the same in every release, or an upgrade would roll every group. It leaves out what cannot change a
member: where a file is kept, the layout and comments of a template, and entries that the member never uses.
"""

import hashlib
from collections.abc import Callable, Collection, Iterator, Mapping

from app.template.diagnostics import TemplateError
from app.template.environment.environment import Registry, is_template_name
from app.template.model.template import Template, parse_cached
from app.template.values import Json, canonical_json


class Sources:
    def __init__(
        self,
        files: Mapping[str, str],
        defaults: Mapping[str, Json],
        registry: Registry,
        parse: Callable[[str], Template],
    ) -> None:
        self.files, self.defaults, self.registry, self.parse = files, defaults, registry, parse
        self._names = frozenset(registry.names())
        self._digests: dict[str, str] = {}

    def describe(self, name: str, type_name: str, properties: Json, metadata: Json) -> str:
        resolved = self.registry.resolve(name, type_name)
        own_entries = _type_entries(self.registry.descend(name, type_name).to_json().get("resources", {}))
        given = sorted(properties)
        references = [
            text for text in _strings(properties) if text in self.files or self.resolve(text) != text or _inline(text)
        ]
        # Members that differ only in their index reach the same files, which are walked once.
        key = canonical_json([resolved, given, references, own_entries])
        if key not in self._digests:
            walk = _Walk(self)
            reached = [walk.type(resolved, given), walk.value(references), walk.value(own_entries), walk.found]
            self._digests[key] = hashlib.sha256(canonical_json(reached).encode(errors="surrogatepass")).hexdigest()
        return canonical_json([self._digests[key], properties, metadata])

    def resolve(self, text: str) -> str:
        """Any text may be a type name: a chain lists its types, and a parameter can carry one."""
        if "::" not in text and text not in self._names:
            return text
        try:
            return self.registry.resolve("", text)
        except TemplateError:
            return text


class _Walk:
    """Rewrites values so that a file is named by the order in which it was reached, and collects the contents."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._numbers: dict[tuple[str, tuple[str, ...]], int] = {}
        self.found: list[Json] = []

    def value(self, value: Json) -> Json:
        if isinstance(value, str):
            return self.type(self._sources.resolve(value), ())
        if isinstance(value, list):
            return [self.value(item) for item in value]
        if not isinstance(value, dict):
            return value
        if len(value) == 1 and isinstance(key := value.get("get_file"), str):
            return {"get_file": self._text(self._sources.files.get(key))}
        if len(value) == 1 and _is_computed(value.get("get_file")):
            self.found.append(self._sources.files)
        if any(_computes_its_type(value.get(key)) for key in ("resource", "resource_def")):
            self.found.append([self._sources.files, self._sources.defaults, self._sources.registry.to_json()])
        return {key: self.value(value[key]) for key in sorted(value, key=str)}

    def type(self, name: str, given: Collection[str]) -> Json:
        if name not in self._sources.files:
            return self._text(name)
        visit = (name, tuple(given))
        if visit not in self._numbers:
            number = self._numbers[visit] = len(self.found)
            self.found.append(None)
            self.found[number] = self._content(name, given)
        return {"file": self._numbers[visit]}

    def _text(self, text: str | None) -> Json:
        """A template given as text, as a remote stack's is, reaches files too."""
        if text and (text, ()) not in self._numbers and (template := _inline(text)):
            self._numbers[text, ()] = len(self.found)
            used = {key: value for key, value in self._sources.defaults.items() if key in template.parameters}
            self.found.append([self.value(template.data), self.value(used)])
        return text

    def _content(self, file: str, given: Collection[str]) -> Json:
        if is_template_name(file):
            try:
                template = self._sources.parse(file)
            except TemplateError:
                return self._sources.files[file]
            used = {k: v for k, v in self._sources.defaults.items() if k in template.parameters and k not in given}
            return [self.value(template.without_renames), self.value(used)]
        return self._sources.files[file]


def _inline(text: str) -> Template | None:
    if "heat_template_version" not in text and "TemplateFormatVersion" not in text:
        return None
    try:
        return parse_cached(text, "template")
    except TemplateError:
        return None


def _computes_its_type(member: Json) -> bool:
    return isinstance(member, dict) and _is_computed(member.get("type"))


def _is_computed(name: Json) -> bool:
    """Such a name could be that of any of the request's files or types, so all of them count."""
    return isinstance(name, dict) and not name.keys() & {"get_param", "if"}


def _strings(value: Json) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list):
        for item in value:
            yield from _strings(item)
    elif isinstance(value, dict):
        for key in sorted(value, key=str):
            yield from _strings(value[key])


def _type_entries(tree: Mapping[str, Json]) -> dict[str, Json]:
    """Per-resource entries without hooks and restrictions, which change nothing that is built."""
    kept = {
        key: _type_entries(value) if isinstance(value, Mapping) else value
        for key, value in tree.items()
        if key not in ("hooks", "restricted_actions")
    }
    return {key: value for key, value in kept.items() if value != {}}
