"""A stack's trust allows redelegation only while something in the stack needs that."""

import pytest
from requests import exceptions

from app.contract import UNKNOWN
from app.engine.operations import credentials
from app.service.errors import Conflict
from app.service.requests import delegation
from tests.support.openstack.operated import operated
from tests.support.regions import remote
from tests.support.world import as_files, hot, resource

NET = resource("OS::Neutron::Net")
PART = remote(None, hot({"net": NET}))
PLAIN, WITH_PART = hot({"net": NET}), hot({"net": NET, "part": PART})
BREAKS = resource("OS::Heat::TestResource", fail=True)


class Shop:
    def __init__(self, stoker):
        self.stoker, self.world, self.trusts = stoker, stoker.world, stoker.keystone.trusts

    def create(self, template, **fields):
        made = self.stoker.send("shop.ann", "POST", "/stacks", {"stack_name": "s", "template": template, **fields})
        self.stack = self.world.stack(made.json["stack"]["id"])
        self.settle("CREATE_COMPLETE")

    def send(self, method, body=None, path="", token="shop.ann"):
        return self.stoker.send(token, method, f"/v1/shop/stacks/s/{self.stack.id}{path}", body)

    def update(self, template, expected="UPDATE_COMPLETE", token="shop.ann", **fields):
        assert self.send("PUT", {"template": template, **fields}, token=token).status_code == 202
        self.settle(expected)

    def settle(self, expected):
        self.stack.settle(expected)
        self.world.run_until_idle()

    @property
    def own(self):
        """Whether each trust that a person gave allows redelegation."""
        return [one.redelegates for one in self.trusts.values() if one.parent is None]


@pytest.fixture
def shop(openstack, tmp_path):
    with operated(openstack, tmp_path) as stoker:
        yield Shop(stoker)


def group_of(file, count, **properties):
    return hot(
        {
            "group": resource(
                "OS::Heat::ResourceGroup", count=count, resource_def={"type": file, "properties": properties}
            )
        }
    )


SECOND_ONLY = hot(
    {"part": PART | {"condition": {"equals": [{"get_param": "n"}, "1"]}}}, parameters={"n": {"type": "string"}}
)


@pytest.mark.parametrize(
    ("template", "member", "own", "parts"),
    [
        (PLAIN, PLAIN, False, 0),
        (group_of("m.yaml", 1), PLAIN, False, 0),
        (WITH_PART, PLAIN, True, 1),
        (hot({"nested": resource("m.yaml")}), WITH_PART, True, 1),
        (group_of("m.yaml", 0), WITH_PART, True, 0),
        (group_of("m.yaml", 2, n="%index%"), SECOND_ONLY, True, 1),
    ],
)
def test_only_a_tree_with_a_remote_part_redelegates(shop, template, member, own, parts):
    shop.create(template, files=as_files(m=member))

    assert [one.redelegates for one in shop.trusts.values()] == [own] + [False] * parts


@pytest.mark.parametrize("remover", ["shop.ann", "shop.bob"])
def test_it_comes_and_goes_with_the_part(shop, remover):
    shop.create(PLAIN)
    shop.update(WITH_PART)
    assert shop.own == [True] and len(shop.trusts) == 2

    shop.update(PLAIN, token=remover)

    assert [(one.trustor, one.redelegates) for one in shop.trusts.values()] == [(remover, False)]
    shop.send("DELETE")
    shop.settle("DELETE_COMPLETE")
    assert shop.trusts == {}


def test_a_part_waits_for_a_keystone_that_cannot_make_its_trust(shop):
    shop.create(PLAIN)
    shop.send("PUT", {"template": WITH_PART})

    def down_once(service, request):
        if request.method == "POST" and request.url.endswith("/trusts"):
            shop.stoker.keystone.on_the_way = lambda *_: None
            raise exceptions.ConnectionError("Connection refused")

    shop.stoker.keystone.on_the_way = down_once

    shop.settle("UPDATE_COMPLETE")
    assert any(event.reason.startswith("Waiting for RegionOne") for event in shop.stack.events())


def test_it_stays_if_the_update_that_takes_the_part_out_is_rolled_back(shop):
    shop.create(WITH_PART)

    shop.update(hot({"net": NET, "bad": BREAKS}), "ROLLBACK_COMPLETE", "shop.bob", disable_rollback=False)

    assert shop.own == [True]


def test_it_stays_while_a_snapshot_has_the_part(shop):
    shop.create(WITH_PART)
    snapshot = shop.send("POST", {}, "/snapshots").json["id"]
    shop.settle("SNAPSHOT_COMPLETE")
    shop.update(PLAIN)

    shop.send("POST", path=f"/snapshots/{snapshot}/restore")

    shop.settle("RESTORE_COMPLETE")
    assert shop.own == [True] and len(shop.trusts) == 2


def test_an_administrator_from_elsewhere_cannot_add_the_first_part(shop):
    shop.create(PLAIN)

    refused = shop.send("PUT", {"template": WITH_PART}, token="other.admin")

    assert refused.status_code == 403 and "first remote stack" in refused.text
    shop.update(hot({"net": NET, "more": NET}), token="other.admin")


def test_a_request_does_not_take_it_from_a_part_that_was_added_meanwhile(shop, monkeypatch):
    shop.create(PLAIN)
    prepare = delegation._Change.prepare

    def overtaken(change):
        prepare(change)
        monkeypatch.undo()
        assert shop.send("PUT", {"template": WITH_PART}).status_code == 202

    monkeypatch.setattr(delegation._Change, "prepare", overtaken)

    with pytest.raises(Conflict, match="changed while"):
        shop.world.stack_commands.delete(shop.stack.row, caller=shop.stoker.caller("shop.bob"))
    shop.settle("UPDATE_COMPLETE")
    assert shop.own == [True]


@pytest.mark.parametrize(("template", "redelegates"), [(PLAIN, False), (WITH_PART, True)])
def test_a_trust_of_the_first_release_keeps_it_only_for_a_part(shop, template, redelegates):
    shop.create(template)
    with shop.world.runtime.transaction(shop.stack.id) as tx:
        held = credentials.current(tx.runtime, tx.session, shop.stack.row)
        del held.body["redelegation"]
        credentials.write(tx, "shop", held.kind, held.id, held.body, held.key)
    shop.trusts[held.body["trust_id"]].redelegates = True

    shop.update(template)

    assert shop.own == [redelegates]
    assert (held.body["trust_id"] in shop.trusts) == redelegates


@pytest.mark.parametrize(
    ("properties", "needed"),
    [
        ({"alarm_actions": ["http://a.invalid"]}, False),
        ({"ok_actions": ["trust+heat://"]}, True),
        ({"alarm_queues": ["q"]}, True),
        ({"alarm_actions": [UNKNOWN]}, True),
    ],
)
def test_an_alarm_needs_it_if_aodh_may_make_a_trust(world, properties, needed):
    assert world.runtime.catalog.get("OS::Aodh::EventAlarm").needs_redelegation(properties) is needed
