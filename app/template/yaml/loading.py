"""From a file as someone saved it to JSON data that remembers where each item stood."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import yaml

from app.template import budget, limits
from app.template.diagnostics import Diagnostic, Position, Severity, TemplateError
from app.template.text import decode
from app.template.values import Json, TooLarge, key_text, kind_of, size_of
from app.template.yaml.reader import Spots, YamlReader, unreadable

Path = tuple[str | int, ...]
Source = str | bytes | Mapping[str, Any]

_UNPRINTABLE = re.compile("[^\t\n\r\x20-\x7e\x85\xa0-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_ODD_SPACE = re.compile(r" *(?:-|(?:- +)?[^\s:#]+:)[\xa0\u202f]")
_LINES_LOOKED_BACK = 3
_SURROGATE_ESCAPE = re.compile(r"\\u[dD][89a-fA-F]")


@dataclass(frozen=True, eq=False)
class ParsedDocument:
    """`data` may share parts with itself (aliases), so it is never changed."""

    data: Json
    file: str
    size: int = 0  # with its aliases expanded
    warnings: tuple[Diagnostic, ...] = ()
    _outline: tuple[Json, Spots] | None = field(default=None, repr=False)  # the data as YAML read it, and its spots

    def position(self, *path: str | int, key: bool = False) -> Position | None:
        """Where the item's value (or its key) starts; for an absent item, the key of its nearest parent."""
        if self._outline is None:
            return None
        node, all_spots = self._outline
        found, exact = ((1, 1), (1, 1)), True
        for step in path:
            if isinstance(node, list) and isinstance(step, str) and step.isdecimal():
                step = int(step)
            spots = all_spots.get(id(node), {}) if isinstance(node, (dict, list)) else {}
            if step not in spots:
                exact = False
                break
            node, found = node[step], spots[step]
        return Position(self.file, *found[1 if exact and not key else 0])

    def problem(
        self,
        code: str,
        message: str,
        path: Path,
        *,
        key: bool = False,
        hint: str | None = None,
        severity: Severity = "error",
        heat_type: str = "StackValidationFailed",
    ) -> Diagnostic:
        at = self.position(*path, key=key)
        return Diagnostic(code, message, at, tuple(map(str, path)), hint, severity, heat_type)


def _text_of(data: bytes, file: str) -> str:
    try:
        return decode(data)
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(error.encoding, errors="replace")
        message = f"The file is not valid {error.encoding.upper()}"
        raise TemplateError(unreadable("encoding", message, _end_of(before, file), "save it as UTF-8")) from None


def _end_of(text: str, file: str) -> Position:
    return Position(file, text.count("\n") + 1, len(text) - text.rfind("\n"))


@budget.timed()
def load_document(source: Source, file: str) -> ParsedDocument:
    """An empty file gives an empty map; anything else but a map is refused."""
    if isinstance(source, Mapping):
        size = _checked_size(data := dict(source))
        return ParsedDocument(_plain_copy(data), file, size)
    if not isinstance(source, (str, bytes)):
        raise _not_a_map(source, None)
    if len(source) > limits.MAX_DOCUMENT_SIZE:
        raise _too_large()
    text = (_text_of(source, file) if isinstance(source, bytes) else source).removeprefix("\ufeff")
    document = _from_json(text, file) or _from_yaml(text, file)
    if not isinstance(document.data, dict):
        raise _not_a_map(document.data, Position(file, 1, 1))
    return document


def _not_a_map(value: Json, at: Position | None) -> TemplateError:
    message = f"The template is not a JSON object or YAML mapping, but {kind_of(value)}."
    return TemplateError(Diagnostic("syntax", message, at, heat_type="HTTPBadRequest"))


def _too_large() -> TemplateError:
    message = f"The file is larger than the limit of {limits.MAX_DOCUMENT_SIZE // limits.MIB} MiB"
    return TemplateError(unreadable("limit", message, None))


def _checked_size(data: Json) -> int:
    try:
        if (size := size_of(data, limits.MAX_DOCUMENT_SIZE)) > limits.MAX_DOCUMENT_SIZE:
            raise _too_large()
        budget.charge(size)
        return size
    except TooLarge as error:
        raise TemplateError(unreadable("limit", str(error), None)) from None


def _plain_copy(value: Any) -> Json:
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, (dict, Mapping, list, tuple)):
        budget.charge_for(budget.Item.NODE, 1 + len(value))
    if isinstance(value, (dict, Mapping)):
        return {key if type(key) is str else key_text(key): _plain_copy(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_plain_copy(item) for item in value]
    return value.isoformat() if hasattr(value, "isoformat") else value


def _from_json(text: str, file: str) -> ParsedDocument | None:
    """JSON decides the data, since YAML reads 1e3 and some escapes differently; YAML adds the positions."""
    if not text.lstrip().startswith("{"):
        return None
    try:
        data = budget.load_json(text)
    except (ValueError, RecursionError):
        return None
    size = _checked_size(data)
    try:
        tame = _UNPRINTABLE.sub("?", _SURROGATE_ESCAPE.sub(r"\\u00", text.replace("\t", " ")))
        reader = YamlReader(tame, file).read()
    except (yaml.YAMLError, TemplateError):
        return ParsedDocument(data, file, size)
    return ParsedDocument(data, file, size, tuple(reader.warnings), (reader.data, reader.spots))


def _from_yaml(text: str, file: str) -> ParsedDocument:
    if odd := _UNPRINTABLE.search(text):
        message = f"The control character U+{ord(odd.group()):04X} is not allowed"
        raise TemplateError(unreadable("syntax", message, _end_of(text[: odd.start()], file), "save it as UTF-8 text"))
    try:
        reader = YamlReader(text, file).read()
    except yaml.YAMLError as error:
        raise TemplateError(_syntax_error(error, text, file)) from None
    budget.charge(reader.size)
    data = {} if reader.data is None else reader.data
    return ParsedDocument(data, file, reader.size, tuple(reader.warnings), (data, reader.spots))


def _syntax_error(error: yaml.YAMLError, text: str, file: str) -> Diagnostic:
    """Names the cause without quoting the line, which could hold a secret."""
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        return unreadable("syntax", "The file is not valid YAML", None)
    at = Position(file, error.problem_mark.line + 1, error.problem_mark.column + 1)
    if "nesting depth" in str(error.problem):  # libyaml looks ahead, and can meet its own limit before ours
        return unreadable("limit", limits.TOO_DEEP, at)
    lines = text.splitlines()
    line = lines[at.line - 1] if at.line <= len(lines) else ""
    indent = line[: len(line) - len(line.lstrip())]
    if "\t" in indent or line[at.column - 1 : at.column] == "\t":
        return unreadable("tab", "A tab is used for indentation", at, "YAML indents with spaces only")
    if "\xa0" in indent:
        return unreadable("syntax", "A no-break space is used for indentation", at, "replace it with a plain space")
    # YAML takes "key:" and a no-break space for plain text, and may stumble only on the next entry.
    for number in range(min(at.line, len(lines)), max(0, at.line - _LINES_LOOKED_BACK), -1):
        if odd := _ODD_SPACE.match(lines[number - 1]):
            at = Position(file, number, odd.end())
            return unreadable("syntax", "A no-break space follows a colon or dash", at, "replace it with a plain space")
    if line.startswith("```"):
        return unreadable("syntax", "The file holds a Markdown code fence", at, "remove the lines that start with ```")
    if any(other.startswith(("<<<<<<< ", ">>>>>>> ")) for other in lines):
        return unreadable("syntax", "The file holds merge conflict markers", at, "finish the merge")
    message = str(error.problem)
    if error.context and error.context_mark:
        message += f", {error.context} that starts on line {error.context_mark.line + 1}"
    hint = "check the indentation, and quote text that holds ': ' or starts with a symbol"
    return unreadable("syntax", message, at, hint)
