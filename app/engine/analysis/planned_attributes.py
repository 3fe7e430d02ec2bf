"""What a type's own plan adds to Stoker's: the attributes that a resource will have."""

from app.contract import Degraded, PlansAttributes, ResourceFailed, Verdict
from app.engine.analysis import diff
from app.engine.analysis.planned_change import PlannedChange
from app.engine.steps.context import StepContext
from app.planning.change import same


def add_planned_attributes(
    result: PlannedChange, resource_type: PlansAttributes, ctx: StepContext, *, settled: bool
) -> None:
    """`ctx` has the properties that are wanted, on the row that would get them."""
    if result.verdict is Verdict.KEEP:
        # The type has found that these are only spelled otherwise, as a set in another order is.
        result.differences = [one for one in result.differences if one.name not in ctx.properties]
        if settled or ctx.resource_type.acts_outside:  # otherwise it looks something up, and may find something else
            return
        result.verdict, result.best_case = Verdict.UPDATE, Verdict.KEEP
        result.cause = "it is read again after what it depends on has changed"
    try:
        planned = resource_type.plan_attributes(ctx, settled)
    except Degraded as failure:  # it is about the thing itself, so no dependency can put it right
        if result.best_case is None:
            result.error = ctx.masked(failure.message)
        else:
            result.cause = f"if it does change, that fails: {ctx.masked(failure.message)}"
        return
    except ResourceFailed as failure:
        result.error = ctx.masked(failure.message) if settled else None
        return
    if planned is None:
        return
    old = ctx.reader.resource(result.row) if result.row and result.row.applied else None
    before, listed = old.attributes if old else {}, {one.name for one in result.differences}
    result.attributes = ctx.state.attributes = dict(planned)
    secrets = ctx.secrets().union(old.secrets() if old else ())
    ctx.reader.secrets |= secrets
    result.differences = [
        *result.differences,
        *(
            diff.difference(name, before.get(name), value, secrets)
            for name, value in planned.items()
            if name not in listed and not same(before.get(name), value) and (name in before or value not in ([], {}))
        ),
    ]
