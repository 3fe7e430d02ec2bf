"""Which of a template's `renamed_from` keys a stack has still to carry out."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from app.template.binding.bound import ResourceSpec


@dataclass(frozen=True)
class DeclaredRenames:
    """Both map old names to new ones."""

    pending: Mapping[str, str]
    ambiguous: Mapping[str, str]  # the stack has both names, so going on would delete one of two things


def declared_renames(specs: Mapping[str, ResourceSpec], existing: Collection[str]) -> DeclaredRenames:
    declared = {spec.renamed_from: name for name, spec in specs.items() if spec.renamed_from}
    asked = {old: new for old, new in declared.items() if old in existing and old not in specs}
    return DeclaredRenames(
        {old: new for old, new in asked.items() if new not in existing},
        {old: new for old, new in asked.items() if new in existing},
    )


def why_ambiguous(old: str, new: str) -> str:
    return (
        f"It is renamed from {old}, but the stack has both {old} and {new}. To keep {old}, first update to a template "
        f"that has {old} and not {new}. To keep {new} and delete {old}, take out renamed_from."
    )
