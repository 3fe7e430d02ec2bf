"""Turns the flat listing of a stack's resources, nested ones included, into a tree."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass

from stoker.client.http import Json, linked_stack


@dataclass(frozen=True)
class Node:
    name: str
    type: str
    status: str
    reason: str = ""
    physical_id: str = ""
    nested_id: str | None = None
    children: tuple["Node", ...] = ()
    touched: bool = True
    """Whether the operation being watched has acted on it."""

    @property
    def active(self) -> bool:
        return self.status.endswith("_IN_PROGRESS")

    @property
    def failed(self) -> bool:
        return self.status.endswith("_FAILED")

    @property
    def complete(self) -> bool:
        return self.status.endswith("_COMPLETE") and self.status != "INIT_COMPLETE"

    @property
    def progress(self) -> tuple[int, int]:
        """Children done, out of all. In a rollout, a member that waits its turn is COMPLETE but not yet done."""
        return sum(child.complete and (child.touched or self.complete) for child in self.children), len(self.children)

    def walk(self, prefix: str = "") -> Iterator[tuple[str, "Node"]]:
        """Every descendant, with its path, such as `web/2/server`."""
        for child in self.children:
            yield prefix + child.name, child
            yield from child.walk(f"{prefix}{child.name}/")


def build_tree(stack: Json, resources: list[Json], touched: Container[tuple[str, str]] | None = None) -> Node:
    """`touched` holds the stack id and name of each resource that has had an event in this operation."""
    by_stack: dict[str, dict[str, Json]] = defaultdict(dict)
    # Heat lists a resource and its replacement under one name; the newer one wins.
    for resource in sorted(resources, key=lambda resource: resource.get("creation_time") or ""):
        owner = linked_stack(resource, "stack")
        by_stack[owner.id if owner else stack["id"]][resource["resource_name"]] = resource

    def children_of(stack_id: str) -> tuple[Node, ...]:
        members = by_stack.pop(stack_id, {})
        return tuple(node(stack_id, members[name]) for name in sorted(members, key=_natural_order))

    def node(stack_id: str, resource: Json) -> Node:
        nested = linked_stack(resource, "nested")
        return Node(
            name=resource["resource_name"],
            type=resource["resource_type"],
            status=resource["resource_status"],
            reason=resource.get("resource_status_reason") or "",
            physical_id=resource.get("physical_resource_id") or "",
            nested_id=nested.id if nested else None,
            children=children_of(nested.id) if nested else (),
            touched=touched is None or (stack_id, resource["resource_name"]) in touched,
        )

    reason = stack.get("stack_status_reason") or ""
    return Node(stack["stack_name"], "", stack["stack_status"], reason, "", stack["id"], children_of(stack["id"]))


def _natural_order(name: str) -> list[str | int]:
    """Member 2 comes before member 10."""
    return [int(part) if index % 2 else part for index, part in enumerate(re.split("([0-9]+)", name))]
