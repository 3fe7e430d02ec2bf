"""Diagnostics in the wording that Heat's clients match."""

from collections.abc import Sequence

from app.template.diagnostics import Diagnostic

# Callers compare these messages whole, so nothing is added to them.
_EXACT_CODES = ("facade", "remote-template")


def diagnosed(diagnostics: Sequence[Diagnostic]) -> tuple[int, str, str]:
    """The status, Heat's type and the message, which has a line for each diagnostic."""
    first = next((d for d in diagnostics if d.heat_type == "Forbidden"), diagnostics[0])
    return 403 if first.heat_type == "Forbidden" else 400, first.heat_type, "\n".join(map(_line, diagnostics))


def _line(diagnostic: Diagnostic) -> str:
    if diagnostic.code in _EXACT_CODES:
        return diagnostic.message
    text, unsaid = _heat_wording(diagnostic)
    place = ", ".join(filter(None, [".".join(unsaid), str(diagnostic.at or "")]))
    return text + (f" (at {place})" if place else "") + (f" Hint: {diagnostic.hint}" if diagnostic.hint else "")


def _heat_wording(diagnostic: Diagnostic) -> tuple[str, Sequence[str]]:
    """The text, and the part of the path that it leaves out. The doubled colons are Heat's."""
    path, message = diagnostic.path, diagnostic.message
    start = 0  # of the part inside the innermost stack
    while len(path) > start + 2 and path[start + 1].endswith(">"):
        start += 2
    inside = [part.lower() for part in path[start:]]
    if inside[:1] != ["resources"] or inside[2:3] != ["properties"]:
        return message, path
    if start:
        return f"Property error: : {'.'.join(path[: start + 2])}: : {message}", path[start + 2 :]
    said = path[:-1] if diagnostic.code == "unknown-property" else path
    return f"Property error: : {'.'.join(said)}: : {message}", ()
