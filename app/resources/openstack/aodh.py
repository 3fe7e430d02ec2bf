"""Alarms."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import ClassVar
from urllib.parse import urlencode, urlsplit

from app.contract import (
    Action,
    Context,
    Json,
    Kind,
    Length,
    NotYet,
    Problem,
    Property,
    Range,
    Redelegates,
    ResourceFailed,
    is_known,
)
from app.resources.openstack.client.client import ALARMING, Collection
from app.resources.openstack.framework import fields
from app.resources.openstack.framework.fields import (
    DESCRIPTION,
    ENABLED,
    AsWritten,
    field,
    flag,
    integer,
    listing,
    mapping,
    reference,
    text,
)
from app.resources.openstack.framework.job import Job
from app.resources.openstack.framework.rest import RestType

ALARMS = Collection(ALARMING, "/alarms", "", "", id_key="alarm_id")
_STATES = ("alarm", "ok", "insufficient_data")
_TRUST = "trust+"  # before an action's scheme: Aodh calls it with the rights of the alarm's owner
_OPERATORS = "le ge eq lt gt ne"

_TIME_CONSTRAINT = {
    "name": text("Its name, which is unique in the alarm.", required=True),
    "start": text("When the period begins, as a cron expression.", like="cron_expression", required=True),
    "description": text("What it is for."),
    "duration": integer("The period's length, in seconds.", required=True, constraints=[Range(0)]),
    "timezone": text("The time zone of `start`. By default UTC.", like="timezone"),
}
_COMMON = {
    "description": DESCRIPTION,
    "enabled": ENABLED,
    **{f"{one}_actions": listing(f"The URLs to call in the state `{one}`.", update=True) for one in _STATES},
    **{
        f"{one}_queues": listing(f"The Zaqar queues to post to in the state `{one}`.", default=[], update=True, wire="")
        for one in _STATES
    },
    "repeat_actions": flag("Whether it acts at each evaluation, or only at a new state.", default=True, update=True),
    "severity": text("How serious it is.", one_of="low moderate critical", default="low", update=True),
    "time_constraints": listing("The only periods in which it is evaluated.", _TIME_CONSTRAINT, default=[]),
}
_THRESHOLD = {
    "comparison_operator": text(
        "How the value is compared. By default `eq`.", one_of=_OPERATORS, update=True, cleared="eq"
    ),
    "threshold": field(Kind.NUMBER, "What the value is compared with.", required=True, update=True),
}
_GNOCCHI = {
    **_THRESHOLD,
    "aggregation_method": text("How measures become one value, such as `mean`. Aodh requires it.", update=True),
    "granularity": integer("The length of a period, in seconds. By default 60.", update=True, cleared=60),
    "evaluation_periods": integer("How many periods are compared. By default 1.", update=True, cleared=1),
}
_METRIC = {
    "metric": text("The metric's name.", required=True, update=True),
    "resource_type": text("Gnocchi's type of the resource, such as `instance`.", required=True, update=True),
}


class _Alarm(RestType, Redelegates):
    """Aodh has no partial update, so each one sends the whole alarm. Properties that are not common are its rule."""

    collection = ALARMS
    id_key = ALARMS.id_key
    stamp_in = None
    restorable: ClassVar[Sequence[str]] = ("time_constraints",)
    alarm_type: ClassVar[str]

    def rule(self, values: Mapping[str, Json]) -> Json:
        return {key: value for key, value in values.items() if key not in _COMMON}

    def rule_as_given(self, job: Job, rule: Json) -> dict[str, Json]:
        threshold = rule.get("threshold")  # Aodh makes 1.0 of 1
        return {
            **rule,
            "threshold": job.given.get("threshold") if threshold == job.given.get("threshold") else threshold,
        }

    def body(self, job: Job, keys: Sequence[str]) -> dict[str, Json]:
        values = fields.sent(self.properties, job.resolved(list(self.properties)))
        common = {key: value for key, value in values.items() if key in _COMMON}
        actions = {f"{state}_actions": _actions(job, state) for state in _STATES}
        self._require_right_to_delegate(job, [url for urls in actions.values() for url in urls])
        return {**common, **actions, "type": self.alarm_type, f"{self.alarm_type}_rule": self.rule(values)}

    def _require_right_to_delegate(self, job: Job, urls: Sequence[str]) -> None:
        credentials = job.ctx.credentials
        if credentials and any(url.startswith(_TRUST) for url in urls) and not self._cloud.redelegates(credentials):
            raise ResourceFailed(
                f"Aodh makes a trust for a queue, and for an action that starts with {_TRUST}, and the stack's own "
                "trust does not allow that. Have a member of its project update the stack.",
                kind="Forbidden",
                no_effect=True,
            )

    def needs_redelegation(self, properties: Mapping[str, Json]) -> bool:
        actions = [properties.get(f"{state}_actions") or [] for state in _STATES]
        if any(properties.get(f"{state}_queues") for state in _STATES) or not is_known(actions):
            return True
        return any(str(url).startswith(_TRUST) for urls in actions if isinstance(urls, list) for url in urls)

    def redelegate(self, ctx: Context) -> None:
        """Aodh keeps an alarm's trust for as long as an action needs one, so those are taken out for a moment."""
        job = self.reading(ctx)
        actions = {f"{state}_actions": _actions(job, state) for state in _STATES}
        plain = {key: [url for url in urls if not url.startswith(_TRUST)] for key, urls in actions.items()}
        if plain != actions and (live := self.live(job)):
            self._put(job, enabled=live["enabled"], **plain)
            self._put(job, enabled=live["enabled"])

    def stamp_key(self, job: Job) -> str:
        return "name"

    def candidates(self, job: Job, key: Mapping[str, Json]) -> Iterator[Json]:
        query = {"q.field": "name", "q.op": "eq", "q.value": key["name"]}
        yield from job.cloud.send(ALARMS, "GET", ALARMS.path, params=query)

    def update(self, job: Job) -> None:
        if job.changed:
            self._put(job)

    def _put(self, job: Job, **instead: Json) -> None:
        live = self.existing(job)
        kept = {"name": live["name"], "state": live["state"]}  # or it would forget that it has fired
        job.saw(job.cloud.update(ALARMS, job.id, {**self.body(job, ()), **kept, **instead}))

    def switch_off(self, job: Job) -> None:
        self._put(job, enabled=False)

    def switch_back(self, job: Job) -> None:
        self._put(job)

    def handle_suspend(self, ctx: Context) -> Json:
        return self.begin(ctx, (self.switch_off, self.record), {})

    def handle_resume(self, ctx: Context) -> Json:
        return self.begin(ctx, (self.switch_back, self.record), {})

    def check_suspend_complete(self, ctx: Context, state: Json) -> bool | NotYet:
        return self.carry_on(ctx, (self.switch_off, self.record), state)

    def check_resume_complete(self, ctx: Context, state: Json) -> bool | NotYet:
        return self.carry_on(ctx, (self.switch_back, self.record), state)

    def comparable(self, job: Job, live: Json) -> dict[str, Json]:
        rule = live.get(f"{self.alarm_type}_rule")
        # One that was given another type has lost its whole rule.
        lost = {fields.wire_key(key, one): AsWritten(None) for key, one in self.properties.items() if one.required}
        values = {**live, **(self.rule_as_given(job, rule) if rule else lost)}
        generated = f"{live['type']} alarm rule", f"Alarm when {values.get('event_type')} event occurred."
        if not job.given["description"] and live["description"] in generated:
            values["description"] = ""
        if job.ctx.action is Action.SUSPEND:
            del values["enabled"]
        for state in _STATES:
            key = f"{state}_actions"
            # Aodh drops repeats, and writes `trust+heat://` without its slashes.
            if set(map(_parts, live[key])) == set(map(_parts, _actions(job, state))):
                values[key] = job.given[key]
            elif not live[key]:
                values[key] = AsWritten([])
        return values


def _actions(job: Job, state: str) -> list[str]:
    urls = (_without_needless_trust(job, url) for url in job.given[f"{state}_actions"] or ())
    queues = (f"{_TRUST}zaqar://?{urlencode({'queue_name': name})}" for name in job.given[f"{state}_queues"])
    return [*urls, *queues]


def _without_needless_trust(job: Job, url: str) -> str:
    """A URL that Stoker has signed needs no token, so Aodh is not given the user's rights to call it."""
    plain = url.removeprefix(_TRUST)
    of_its_resource = plain.replace("/signal?", "?")  # Heat's route for a signal is one step below the resource
    return plain if plain != url and job.ctx.find(of_its_resource) else url


def _parts(url: str) -> tuple[str, ...]:
    with suppress(ValueError):
        return urlsplit(url)
    return (url,)


class PrometheusAlarm(_Alarm):
    """An alarm on the result of a PromQL query. Aodh limits a member's query to the series of that project."""

    name = "OS::Aodh::PrometheusAlarm"
    alarm_type = "prometheus"
    properties = {"query": text("The query.", required=True, update=True), **_THRESHOLD, **_COMMON}


class GnocchiResourcesAlarm(_Alarm):
    """An alarm on one metric of one resource in Gnocchi."""

    name = "OS::Aodh::GnocchiResourcesAlarm"
    aliases = ("OS::Ceilometer::GnocchiResourcesAlarm",)
    alarm_type = "gnocchi_resources_threshold"
    properties = {**_METRIC, "resource_id": text("The resource.", required=True, update=True), **_GNOCCHI, **_COMMON}


class GnocchiAggregationByMetricsAlarm(_Alarm):
    """An alarm on several of Gnocchi's metrics, taken together."""

    name = "OS::Aodh::GnocchiAggregationByMetricsAlarm"
    aliases = ("OS::Ceilometer::GnocchiAggregationByMetricsAlarm",)
    alarm_type = "gnocchi_aggregation_by_metrics_threshold"
    properties = {"metrics": listing("The metrics' ids.", required=True, update=True), **_GNOCCHI, **_COMMON}


class GnocchiAggregationByResourcesAlarm(_Alarm):
    """An alarm on one metric of all the resources in Gnocchi that match a query."""

    name = "OS::Aodh::GnocchiAggregationByResourcesAlarm"
    aliases = ("OS::Ceilometer::GnocchiAggregationByResourcesAlarm",)
    alarm_type = "gnocchi_aggregation_by_resources_threshold"
    properties = {
        **_METRIC,
        "query": text("A Gnocchi search, as JSON text.", required=True, update=True),
        **_GNOCCHI,
        **_COMMON,
    }

    def problems(self, given: Mapping[str, Json]) -> Iterator[Problem]:
        if isinstance(given["query"], str):
            try:
                json.loads(given["query"])
            except ValueError as error:
                yield Problem(f"The query is not JSON: {error}.", ("query",))

    def rule_as_given(self, job: Job, rule: Json) -> dict[str, Json]:
        asked, live = json.loads(job.given["query"]), json.loads(rule["query"])
        match live:
            case {"and": [limit, own]} if own == asked and "created_by_project_id" in json.dumps(limit):
                live = own  # Aodh limits a member's query to the project
        return super().rule_as_given(job, rule) | {"query": job.given["query"] if live == asked else rule["query"]}


class EventAlarm(_Alarm):
    """An alarm that fires when the cloud reports an event."""

    name = "OS::Aodh::EventAlarm"
    alarm_type = "event"
    properties = {
        "event_type": text("The type of event. `*` matches any text.", default="*", update=True),
        "query": listing(
            "Conditions that the event must meet.",
            {
                "field": text("What is compared, such as `traits.instance_id`."),
                "type": text("Its type.", one_of="integer float string boolean datetime", default="string"),
                "op": text("How it is compared.", one_of=_OPERATORS),
                "value": text("What it is compared with."),
            },
            update=True,
        ),
        **_COMMON,
    }


class CompositeAlarm(_Alarm):
    """An alarm that joins threshold rules with `and` or `or`."""

    name = "OS::Aodh::CompositeAlarm"
    alarm_type = "composite"
    properties = {
        "composite_rule": mapping(
            "The rules, and how they are joined.",
            {
                "operator": text("How they are joined.", one_of="or and", required=True, update=True),
                "rules": listing(
                    "Each is one of Aodh's rules with its `type`, or a map from `and` or `or` to more of them.",
                    Property(Kind.MAP, "One of them."),
                    required=True,
                    update=True,
                    constraints=[Length(2)],
                ),
            },
            required=True,
            update=True,
        ),
        **_COMMON,
    }

    def rule(self, values: Mapping[str, Json]) -> Json:
        return {values["composite_rule"]["operator"]: values["composite_rule"]["rules"]}

    def rule_as_given(self, job: Job, rule: Json) -> dict[str, Json]:
        if _has_all_of(self.rule(job.given), rule):
            return {"composite_rule": AsWritten(job.given["composite_rule"])}
        operator = next((one for one in ("and", "or") if one in rule), None)
        return {"composite_rule": AsWritten({"operator": operator, "rules": rule[operator] if operator else [rule]})}


def _has_all_of(asked: Json, live: Json) -> bool:
    """Aodh fills in each rule's defaults, and makes a float of its threshold."""
    if isinstance(asked, Mapping) and isinstance(live, Mapping):
        return all(_has_all_of(item, live.get(key)) for key, item in asked.items())
    if isinstance(asked, list) and isinstance(live, list):
        return len(asked) == len(live) and all(map(_has_all_of, asked, live))
    with suppress(TypeError, ValueError):
        return float(asked) == float(live)
    return bool(asked == live)


class LBMemberHealthAlarm(_Alarm):
    """An alarm on a pool's failed members. With the action `trust+heat://`, Aodh marks them and updates the stack."""

    name = "OS::Aodh::LBMemberHealthAlarm"
    alarm_type = "loadbalancer_member_health"
    restorable = (*_Alarm.restorable, "stack")
    properties = {
        "pool": reference("octavia.pool", "The pool.", checked=False, required=True, update=True, wire="pool_id"),
        "stack": text("The root stack that has the members.", required=True, wire="stack_id"),
        "autoscaling_group_id": text("The id of the members' group.", required=True, update=True),
        **_COMMON,
    }
