"""Which of a template's `renamed_from` keys a stack has still to carry out, and how renames are undone."""

from collections.abc import Collection, Iterable, Mapping, Sequence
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


def at_once(renames: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Each resource's first name and its last, after these renames in order."""
    first: dict[str, str] = {}
    for old, new in renames:
        first[new] = first.pop(old, old)
    return {old: new for new, old in first.items()}


def why_ambiguous(old: str, new: str) -> str:
    return (
        f"It is renamed from {old}, but the stack has both {old} and {new}. To keep {old}, first update to a template "
        f"that has {old} and not {new}. To keep {new} and delete {old}, take out renamed_from."
    )


def renames_back(former_names: Mapping[str, Sequence[str]], wanted: Collection[str]) -> list[tuple[str, str]]:
    """The renames, in order, that return a stack to an earlier template, which has the names `wanted`.

    `former_names` has each resource of the stack, and both they and their former names come oldest first.
    """
    held, unclaimed = dict(former_names), set(wanted)
    renames: list[tuple[str, str]] = []
    pending = [name for name in held if name not in wanted]
    while pending:
        name = pending.pop(0)
        former = next((one for one in reversed(held[name]) if one in unclaimed), None)
        if former is None or former in held.get(former, ()):  # its holder has had it back already
            continue
        if former in held:  # by one that took it afterwards, which now goes back too, or else is removed
            aside = former
            while aside in held or aside in wanted:
                aside += "-displaced"
            renames.append((former, aside))
            held[aside] = held.pop(former)
            pending.append(aside)
        renames.append((name, former))
        held[former] = held.pop(name)
        unclaimed.remove(former)
    return renames
