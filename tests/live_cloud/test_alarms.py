"""A real Aodh reads a real Prometheus, and scales a group."""

import os
from contextlib import contextmanager

import pytest

from tests.live_cloud.rig import Stacks, attr, ref, unique
from tests.resources.openstack.scenarios.direct import call
from tests.support.prometheus import prometheus_server
from tests.support.servers import wait_until
from tests.support.web import answer, web_server
from tests.support.world import hot, resource

PROMETHEUS_PORT = 19090 + int(os.environ.get("LAB_PORT_OFFSET") or 0)  # where the lab's Aodh asks


def alarm(**properties):
    return resource("OS::Aodh::PrometheusAlarm", **{"query": "load", "threshold": 5, **properties})


def shown(cloud, stack):
    return call(cloud, "alarm", "GET", f"/alarms/{stack.ids()['alarm']}")


@contextmanager
def gauge(project):
    """Gives a function that sets the metric `load`."""
    with web_server() as web, prometheus_server() as prometheus:
        target = web.url.removeprefix("http://")
        job = f"{{job_name: load, scrape_interval: 1s, static_configs: [{{targets: ['{target}']}}]}}"
        prometheus.port = PROMETHEUS_PORT
        prometheus.configure(f"scrape_configs: [{job}]", "")
        prometheus.start()
        yield lambda value: web.routes.update(
            {"/metrics": answer(body=f'load{{project="{project}"}} {value}\n'.encode())}
        )


@pytest.mark.parametrize("whose", ["stacks", "delegated"])
def test_an_alarm_scales_a_group_out_and_in(whose, cloud, request):
    def policy(by):
        rule = {"adjustment_type": "change_in_capacity", "scaling_adjustment": by}
        return resource("OS::Heat::ScalingPolicy", auto_scaling_group_id=ref("group"), **rule)

    with_a_trust = {"list_join": ["", ["trust+", attr("out", "signal_url")]]}  # as Heat's own examples have it
    resources = {
        "group": resource("OS::Heat::AutoScalingGroup", min_size=1, max_size=2, resource={"type": "OS::Heat::None"}),
        "out": policy(1),
        "in": policy(-1),
        "alarm": alarm(comparison_operator="gt", alarm_actions=[with_a_trust]),
        "idle": alarm(comparison_operator="lt", alarm_actions=[attr("in", "alarm_url")]),
    }
    with gauge(cloud.current_project_id) as set_load:
        stack = request.getfixturevalue(whose).create(hot(resources, {"size": attr("group", "current_size")}))
        assert stack.outputs() == {"size": 1}

        set_load(9)
        wait_until(lambda: stack.outputs() == {"size": 2}, 90, interval=0.5)
        assert (shown(cloud, stack)["state"], stack.drift()) == ("alarm", {})

        set_load(1)
        wait_until(lambda: stack.outputs() == {"size": 1}, 90, interval=0.5)


def test_suspending_switches_it_off_and_an_update_keeps_its_state(stacks, cloud):
    event = resource("OS::Aodh::EventAlarm")
    stack = stacks.create(hot({"alarm": event}))
    call(cloud, "alarm", "PUT", f"/alarms/{stack.ids()['alarm']}/state", json="alarm")

    assert shown(cloud, stack.act("suspend"))["enabled"] is False
    assert shown(cloud, stack.act("resume"))["enabled"] is True
    stack.update(hot({"alarm": resource(event["type"], severity="critical")}))

    assert [shown(cloud, stack)[key] for key in ("state", "severity")] == ["alarm", "critical"]
    assert stack.drift() == {}


def test_what_is_taken_out_returns_to_its_default_under_the_old_name_too(stacks, cloud):
    least = {"metrics": ["a"], "threshold": 1, "aggregation_method": "mean"}
    more = {"granularity": 300, "comparison_operator": "gt", "description": "a", "ok_actions": ["trust+heat://"]}
    stack = stacks.create(hot({"alarm": resource("OS::Ceilometer::GnocchiAggregationByMetricsAlarm", **least, **more)}))
    ids = stack.ids()
    assert stack.drift() == {}

    stack.update(hot({"alarm": resource("OS::Aodh::GnocchiAggregationByMetricsAlarm", **least)}))

    now = shown(cloud, stack)
    rule = now[f"{now['type']}_rule"]
    assert (rule["granularity"], rule["comparison_operator"], now["ok_actions"]) == (60, "eq", [])
    assert (now["description"], stack.ids(), stack.drift()) == (f"{now['type']} alarm rule", ids, {})


def trusts_of_aodh(admin, user_id):
    """The ids of those that still work."""
    aodh = admin.identity.find_user("aodh")
    return {one.id for one in admin.identity.trusts(trustor_user_id=user_id) if one.trustee_user_id == aodh.id}


def test_aodh_gets_a_trust_from_the_stacks_and_another_when_that_is_replaced(delegated, cloud, admin):
    user, project = cloud.current_user_id, cloud.current_project_id
    before = trusts_of_aodh(admin, user)
    stack = delegated.create(hot({"alarm": alarm(alarm_actions=["trust+heat://"], ok_queues=["q"])}))
    [first] = trusts_of_aodh(admin, user) - before
    actions = shown(cloud, stack)["alarm_actions"]

    other = admin.identity.create_user(name=unique(), password="secret", domain_id="default")
    try:
        admin.identity.assign_project_role_to_user(project, other, admin.identity.find_role("member"))
        with cloud.connect_as(username=other.name, password="secret") as theirs:
            stack.stacks = Stacks(delegated.endpoint, theirs.auth_token)
            stack.act("suspend")

            wait_until(lambda: trusts_of_aodh(admin, other.id), 90, interval=0.5)
            assert first not in trusts_of_aodh(admin, user)
            wait_until(lambda: shown(cloud, stack)["alarm_actions"] == actions, 30, interval=0.5)
            assert shown(cloud, stack)["enabled"] is False
            assert stack.act("resume").drift() == {}
            stack.delete()
            assert trusts_of_aodh(admin, other.id) == set()
    finally:
        stack.stacks = delegated
        admin.identity.delete_user(other)
