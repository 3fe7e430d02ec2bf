"""What the reference says of each template function."""

from dataclasses import dataclass

from app.template.model.versions import DIALECTS, NEWEST_FUNCTIONS


@dataclass(frozen=True)
class FunctionEntry:
    """A function in its newest form, and the versions that have it in values and in conditions."""

    name: str
    summary: str
    example: str
    versions: tuple[str, ...]
    condition_versions: tuple[str, ...]


def function_reference() -> list[FunctionEntry]:
    return [
        FunctionEntry(
            name,
            NEWEST_FUNCTIONS[name].summary,
            NEWEST_FUNCTIONS[name].example,
            tuple(d.date for d in DIALECTS if name in d.functions),
            tuple(d.date for d in DIALECTS if name in d.condition_functions),
        )
        for name in sorted(NEWEST_FUNCTIONS, key=lambda name: (name[0].isupper(), name))
    ]
