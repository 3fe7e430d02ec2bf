"""Export, adopt, verify, abandon. No record is kept: the two servers show how far an earlier run got."""

import json
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from stoker.client.http import ApiError, Client, Json, StackRef, segment, unless_not_found
from stoker.errors import StokerError
from stoker.heat_migration import verify

ORIGIN_TAG = "migrated-from:"  # and the stack's id in Heat
_ABANDON_SECONDS = 600
_GUARDED = ("abandon", "export")
_SWITCHED_OFF = (
    "this Heat does not allow export and abandon, which are off by default. Its operator has to set "
    "`enable_stack_abandon = true` under [DEFAULT] in heat.conf, and restart heat-engine"
)


@dataclass(frozen=True)
class Report:
    """None stands for what this run did not look at."""

    stack_name: str
    result: Literal["migrated", "already_migrated", "dry_run"]
    changed_outputs: list[str] | None = None
    left_behind: list[str] | None = None


@dataclass(frozen=True)
class Migration:
    heat: Callable[[], Client]
    stoker: Client
    say: Callable[[str], None]
    fields: Json  # more for the adopt request, such as an environment
    accepted: Collection[str] = ()  # outputs that may change
    dry_run: bool = False

    def run(self, name_or_id: str) -> Report:
        if (source := self._source(name_or_id)) is None:
            name = self._moved_already(name_or_id)
            self.say(f"{name} has been migrated already.")
            return Report(name, "already_migrated")
        origin = StackRef(source["stack_name"], source["id"])
        copy = self._earlier_copy(origin)
        changed = left_behind = None
        if not (copy and source["stack_status"].startswith("DELETE_")):  # or else an abandon has begun
            export = self._export(origin)
            left_behind = list(verify.left_behind(export))
            if self.dry_run:
                self._rehearse(source, export, copy)
                self.say(_listed("Does not carry over:", left_behind))
                self.say("Dry run: nothing was changed.")
                return Report(origin.name, "dry_run", left_behind=left_behind)
            changed = self._verify(origin, self._adopt(source, export, copy))
            self.say(_listed("Does not carry over:", left_behind))
        if self.dry_run:
            self.say("Dry run: only the abandon in Heat is left to finish.")
            return Report(origin.name, "dry_run")
        self._abandon(origin)
        self.say(f"{origin.name} is migrated: Heat has abandoned it, and Stoker manages it.")
        return Report(origin.name, "migrated", changed, left_behind)

    def _source(self, name_or_id: str) -> Json | None:
        heat = self.heat()
        source = None
        with unless_not_found():
            source = heat.show(heat.find(name_or_id), outputs=False)
        if source and source.get("parent"):
            raise StokerError(f"{source['stack_name']} is a nested stack: migrate its root")
        return source if source and source["stack_status"] != "DELETE_COMPLETE" else None

    def _moved_already(self, name_or_id: str) -> str:
        for stack in self.stoker.stacks(name=name_or_id) or self.stoker.stacks(tags=ORIGIN_TAG + name_or_id):
            if any(tag.startswith(ORIGIN_TAG) for tag in stack["tags"] or ()):
                return str(stack["stack_name"])
        raise StokerError(f"Heat has no stack {name_or_id}")

    def _earlier_copy(self, origin: StackRef) -> Json | None:
        for stack in self.stoker.stacks(name=origin.name):
            if ORIGIN_TAG + origin.id not in (stack["tags"] or ()):
                raise StokerError(f"Stoker has another stack named {origin.name} in the project {self.stoker.project}")
            return stack
        return None

    def _export(self, origin: StackRef) -> Json:
        heat = self.heat()
        with _naming_the_option():
            export = heat.export(origin)
        # Heat shows an administrator any project's stack. Its owners would lose it, and it would build in this one.
        if (owner := export.get("project_id")) and owner != heat.project:
            raise StokerError(
                f"{origin.name} belongs to the project {owner}, and this login to Heat is for {heat.project}. "
                "Use an entry of clouds.yaml for the stack's own project."
            )
        if problems := verify.unsettled(export):
            raise StokerError(_listed("let it finish, repair it or resume it in Heat first:", problems))
        return export

    def _request(self, source: Json, export: Json) -> Json:
        for _, record in verify.records(export):
            record.pop("files", None)  # Heat repeats them all for each nested stack
            if record.get("type", "").endswith("Deployment") and record.get("resource_id"):
                self._add_results(record)
        tags = [tag for tag in source.get("tags") or () if not tag.startswith(ORIGIN_TAG)]
        return self.fields | {
            "adopt_stack_data": json.dumps(export),
            "tags": [*tags, ORIGIN_TAG + source["id"]],
            "timeout_mins": source.get("timeout_mins"),
            "disable_rollback": source.get("disable_rollback", True),
        }

    def _add_results(self, record: Json) -> None:
        """What a server reported is not in Heat's export."""
        with unless_not_found():
            shown = self.heat().get(f"/software_deployments/{segment(record['resource_id'])}", "software_deployment")
            results = shown.get("output_values") or {}
            record["resource_data"] = {"stoker": {"attributes": results}} | (record.get("resource_data") or {})

    def _rehearse(self, source: Json, export: Json, copy: Json | None) -> None:
        if copy is None:
            self.stoker.check_adoption(source["stack_name"], self._request(source, export))
            self.say(f"Stoker would adopt {len(verify.identities(export))} resources.")
        else:
            self.say(f"An earlier run left {copy['stack_name']} {copy['stack_status']} in Stoker.")

    def _adopt(self, source: Json, export: Json, copy: Json | None) -> StackRef:
        name = source["stack_name"]
        if copy is not None:
            stack = StackRef(name, copy["id"])
            status = self._settled(stack)["stack_status"]
            if not status.startswith(("ADOPT_FAILED", "ROLLBACK_")):
                self.say(f"An earlier run adopted {name}.")
                return stack
            self.say("Abandoning an earlier adopt that failed.")
            self.stoker.abandon(stack)
        self.say(f"Adopting {len(verify.identities(export))} resources.")
        stack = self.stoker.create(name, self._request(source, export))
        if (ended := self._settled(stack))["stack_status"] != "ADOPT_COMPLETE":
            raise StokerError(
                f"{name} is {ended['stack_status']} in Stoker: {ended['stack_status_reason']}\n"
                f"Heat still manages it. `stoker stack events {name}` says more; repair the cause and run this again."
            )
        return stack

    def _settled(self, stack: StackRef) -> Json:
        while (shown := self.stoker.show(stack, outputs=False))["stack_status"].endswith("_IN_PROGRESS"):
            time.sleep(0.3)
        return shown

    def _verify(self, origin: StackRef, copy: StackRef) -> list[str]:
        """Returns the outputs that changed. Heat is read again: it may have scaled or updated during the adopt."""
        old, new = self._export(origin), self.stoker.export(copy)
        theirs, ours = (side.get("outputs") or [] for side in (self.heat().show(origin), self.stoker.show(copy)))
        changed = verify.different_outputs(theirs, ours, old, new)
        problems = verify.different_resources(old, new)
        if old["template"] != new["template"]:
            problems.append("the templates differ")
        given, kept = (side["environment"].get("parameters") or {} for side in (old, new))
        problems += [f"the parameter {name} differs" for name in given if given[name] != kept.get(name)]
        # Values are not shown, because outputs often hold secrets.
        problems += [f"the output {key} differs" for key, why in changed.items() if not (why or key in self.accepted)]
        if problems:
            raise StokerError(
                _listed("the adopted stack is not the same as Heat's, so Heat keeps it:", problems)
                + "\nTo accept an output, run this again with --accept-output KEY. To start afresh or give up, "
                f"run `stoker stack abandon {copy.name}`.\nDo not delete either stack: both hold the same resources."
            )
        resources, same = len(verify.identities(old)), len(theirs) - len(changed)
        self.say(f"Verified: {resources} resources have the same ids, and {same} outputs the same values.")
        for key, why in changed.items():
            self.say(f"The output {key} changed: {why or 'you accepted that'}.")
        return list(changed)

    def _abandon(self, origin: StackRef) -> None:
        """Heat answers before it has forgotten the stack."""
        before = self._source(origin.id)
        if before and before["stack_status"] != "DELETE_IN_PROGRESS":
            with _naming_the_option():
                self.heat().abandon(origin)
        deadline = time.monotonic() + _ABANDON_SECONDS
        while source := self._source(origin.id):
            failed = source["stack_status"] == "DELETE_FAILED" and source != before
            if failed or time.monotonic() > deadline:
                raise StokerError(
                    f"Heat has not let go of {origin.name}, which is {source['stack_status']} there: "
                    f"{source['stack_status_reason']}\nRun this again, and do not delete the stack in Heat."
                )
            time.sleep(0.3)


@contextmanager
def _naming_the_option() -> Iterator[None]:
    try:
        yield
    except ApiError as error:
        if error.status == 400 and any(f"stack {what} is not supported" in str(error).lower() for what in _GUARDED):
            raise StokerError(_SWITCHED_OFF) from None
        raise


def _listed(heading: str, lines: list[str]) -> str:
    return "\n  ".join([heading, *lines])
