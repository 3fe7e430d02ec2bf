"""What the reference says of each template function."""

from dataclasses import dataclass

from app.template.model.versions import DIALECTS


@dataclass(frozen=True)
class FunctionEntry:
    """A function in its newest form, and the versions that have it in values and in conditions."""

    name: str
    summary: str
    example: str
    versions: tuple[str, ...]
    condition_versions: tuple[str, ...]


def function_reference() -> list[FunctionEntry]:
    newest = {name: f for d in DIALECTS for name, f in {**d.condition_functions, **d.functions}.items()}
    return [
        FunctionEntry(
            name,
            newest[name].summary,
            newest[name].example,
            tuple(d.date for d in DIALECTS if name in d.functions),
            tuple(d.date for d in DIALECTS if name in d.condition_functions),
        )
        for name in sorted(newest, key=lambda name: (name[0].isupper(), name))
    ]
