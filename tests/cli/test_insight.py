"""What plans, drift reports and explanations say, and how their commands exit."""

import pytest

from stoker.cli.output.diff import Leaf, describe
from stoker.cli.output.folding import name_list
from tests.cli.terminal import write
from tests.support.cloud import server
from tests.support.groups import indexed_group, scaling_group, site
from tests.support.world import hot, resource


def created(stoker, template):
    stoker(f"stack create shop -t {write('t.yaml', template)} --wait")


def plan(stoker, template, options="", status=0):
    return stoker(f"stack plan shop -t {write('t.yaml', template)} {options}", status)


def test_a_plan_keeps_will_apart_from_may(stoker):
    def template(image, size, **others):
        uses = [{"get_resource": "db"}]
        unknown = {"get_resource": "db"}
        both = server(size=size, user_data=unknown)
        return hot({"db": server(image=image, size=size), "app": server(uses=uses), "both": both, **others})

    created(stoker, template("v1", "small", old=server()))
    db = stoker.json("resource show shop db")["physical_resource_id"]
    assert (
        plan(stoker, template("v2", "big", new=resource("OS::Heat::Value", value=1)))
        == f"""\
shop
├─ ± db will be replaced  Sim::Server
│      image: "v1" → "v2"  forces replacement
│      size: "small" → "big"
├─ ? app may be updated  Sim::Server
│      uses[0]: "{db}" → (known later)
├─ ~ both will be updated, and may be replaced  Sim::Server
│      size: "small" → "big"
│      user_data: "{db}" → (known later)  may force replacement
├─ + new will be created  OS::Heat::Value
│      value: 1
└─ - old will be deleted  Sim::Server

Will change: 1 to create, 1 to replace, 1 to delete
May change:  1 to update, 1 to replace (known only once the update runs)
"""
    )


def test_a_group_of_a_thousand_fits_a_screen(stoker):
    def template(size):
        return site(indexed_group(1000, {"max_batch_size": 100, "pause_time": 5}, size=size, user_data="%index%"))

    text = plan(stoker, template("small"))
    assert "0-999 (1,000 members) will be created" in text
    assert 'user_data: "0"  (in 0; 999 other values in the rest)' in text
    assert len(text.splitlines()) < 25


def test_a_long_rollout_shows_its_rhythm_and_checkpoints(stoker):
    def template(size):
        rolling = {"max_batch_size": 2, "pause_time": 5, "checkpoints": [{"size": 2}]}
        return site(scaling_group(20, rolling, size=size))

    created(stoker, template("small"))
    text = plan(stoker, template("big"))
    assert "checkpoint at 2 members: waits for approval" in text
    assert "batches 3-10 of 10: change " in text
    assert "and 12 more, 2 at a time, after a pause of 5 s each time" in text
    assert text.count("will be updated  Sim::Server") == 1
    whole = plan(stoker, template("big"), "--expand")
    assert (whole.count("will be updated  Sim::Server"), whole.count(" of 10: ")) == (20, 10)


def test_members_that_change_differently_are_not_folded_together(stoker):
    created(stoker, site(indexed_group(4, size="small")))
    stoker("resource mark-unhealthy shop web/2")
    text = plan(stoker, site(indexed_group(6, size="big")))
    assert "0-1, 3 (3 members) will be updated" in text
    assert "2 will be replaced" in text
    assert "4-5 (2 members) will be created" in text


def test_the_exit_status_of_a_plan(stoker):
    created(stoker, hot({"db": server(zone="a")}))
    assert "No changes" in plan(stoker, hot({"db": server(zone="a")}), "--detailed-exitcode")
    plan(stoker, hot({"db": server(zone="a", size="big")}))
    plan(stoker, hot({"db": server(zone="a", size="big")}), "--detailed-exitcode", 2)
    text = plan(stoker, hot({"db": server(zone="b")}), "--detailed-exitcode --save", 1)
    assert "! db will fail" in text
    assert "stack apply" not in text


MISTAKES = [
    ("stack plan shop --detailed-exitcode --exsiting", "--exsiting"),  # 2 would read as "changes"
    ("stack drift --detailed-exitcode", "Missing argument"),
    ("stack plan typo --existing", "could not be found"),
    ("stack plans discard shop ..", "not a name or an id"),
    ("stack drift shop --last --detailed-exitcode", "no check has ended"),
    ("stack drift shop --last --repair", "--repair goes with"),
    ("stack drift shop --schedule often", "not a cron expression"),
    ("stack retry shop --wait", "nothing to retry"),
    ("resource show shop db/", "not a resource's name"),
    ("resource show shop db/disk", "with a nested stack"),
    ("software config create x --inputs [", "--inputs is not valid JSON"),
]


def test_a_mistake_exits_with_one_and_harms_nothing(stoker):
    created(stoker, hot({"db": server()}))
    for line, complaint in MISTAKES:
        assert complaint in stoker.refused(line)
    assert [one["stack_status"] for one in stoker.json("stack list")] == ["CREATE_COMPLETE"]


def test_drift_is_reported_and_repaired(stoker, cloud):
    created(stoker, hot({"db": server(), "app": server()}))
    machines = {machine.name: machine for machine in cloud.machines.values()}
    machines["db"].size = "huge"
    del cloud.machines[machines["app"].id]
    text = stoker("stack drift shop --detailed-exitcode", 2)
    assert '- app is gone  Sim::Server\n~ db was changed  Sim::Server\n    size: "small" → "huge"\n' in text
    assert stoker.json("stack drift shop --repair --wait")["drift"]["repair"] == "started"
    assert [machine.size for machine in cloud.machines.values()] == ["small", "small"]
    assert "The repair has finished" in stoker("stack drift shop --last")
    stoker("stack check shop --wait")
    assert "another operation since" in stoker("stack drift shop --last")
    assert "in sync" in stoker("stack drift shop --repair --wait --detailed-exitcode")


def test_a_schedules_listing_says_that_a_firing_was_missed(stoker):
    yearly = resource("Stoker::ScheduledAction", cron="0 0 1 1 *", group={"get_resource": "web"}, min_size=1)
    created(stoker, hot({"web": scaling_group(0), "yearly": yearly}))
    stoker.api.world.run_for(366 * 24 * 3600)
    stoker.api.world.engine.fire_schedules()
    assert "-01-01T00:00:00Z (missed)" in stoker("schedule list")


def test_a_plan_for_a_nested_stack_warns_that_its_parent_undoes_it(stoker):
    write("inner.yaml", hot({"db": server()}))
    created(stoker, hot({"inner": resource("inner.yaml")}))
    nested = stoker.json("resource show shop inner")["physical_resource_id"]
    changed = write("changed.yaml", hot())
    assert "parent's next update undoes" in stoker(f"stack plan {nested} -t {changed}")
    assert "undoes" not in stoker(f"stack plan shop -t {changed}")


def test_a_resource_that_cannot_be_read_is_an_error(stoker, cloud):
    def refuse(what, machine):
        raise RuntimeError("no route")

    created(stoker, hot({"db": server()}))
    cloud.on_call = refuse
    assert "! db could not be read" in stoker("stack drift shop", 1)


def test_why_folds_those_that_wait_alike(stoker, world):
    stoker(f"stack create shop -t {write('t.yaml', site(indexed_group(30, seconds=600), app=server(['web'])))}")
    world.run_for(60)
    headings = [line.partition("  ")[0] for line in stoker("stack why shop").splitlines() if " wait" in line]
    assert headings == [
        "web/0-29 wait for their provider",
        "app waits for a dependency",
        "web waits for its nested stack",
    ]


def test_users_text_cannot_steer_the_terminal(stoker, cloud):
    nasty = "[red]\x1b[2J\x9b\u202e"
    template = hot({f"a{nasty}": server(user_data=f"one\n{nasty}", size=nasty)}, {nasty: nasty})
    printed = plan(stoker, template)
    created(stoker, template)
    next(iter(cloud.machines.values())).size = nasty * 2
    printed += plan(stoker, hot({f"a{nasty}": server(user_data=f"two\n{nasty}")}))
    printed += "".join(stoker(f"stack {command} shop") for command in ("drift", "template", "resources", "show"))
    assert "[red]" in printed
    assert not set(printed) & set("\x1b\x9b\u202e")


def test_lists_are_sorted_and_paged(stoker):
    for name in "bca":
        stoker(f"stack create {name} -t {write('t.yaml', hot())} --tags {name} --wait")
    first = stoker.json("stack list --sort name --limit 2")
    rest = stoker.json(f"stack list --sort name --marker {first[-1]['id']}")
    assert [one["stack_name"] for one in first + rest] == ["a", "b", "c"]
    assert [one["stack_name"] for one in stoker.json("stack list --sort name --reverse --tags-any a,c")] == ["c", "a"]
    assert stoker("stack list --all-projects --name a").split()[-1] == "demo"
    events = stoker.json("stack events a")
    assert stoker.json(f"stack events a --marker {events[0]['id']} --limit 1") == events[1:2]


def test_a_long_value_is_cut_where_it_differs():
    [line] = describe(Leaf("key", "x" * 200 + "old" + "y" * 200, "x" * 200 + "new" + "y" * 200))
    assert "xold" in line.plain
    assert "xnew" in line.plain
    assert len(line.plain) < 140


@pytest.mark.parametrize(
    ("names", "said"),
    [
        (["3", "1", "2", "10"], "1-3, 10"),
        (["(new 1)", "(new 2)", "abc"], "abc, (new 1-2)"),
        (["01", "2"], "01, 2"),
        (["web/0/db", "web/1/db", "web/0"], "web/0, web/0-1/db"),
        (list("abcdefg"), "a, b, c, d and 3 more"),
    ],
)
def test_names_are_said_briefly(names, said):
    assert name_list(names) == said


def test_wait_follows_an_operation_that_it_did_not_start(stoker):
    def slow(**properties):
        return write("t.yaml", hot({"a": resource("OS::Heat::TestResource", wait_secs=90, **properties)}))

    stoker(f"stack create shop -t {slow()}")
    assert "shop/a  CREATE_COMPLETE" in stoker("stack wait shop")
    assert stoker.json("stack wait shop")["stack_status"] == "CREATE_COMPLETE"
    stoker(f"stack update shop -t {slow(fail=True)} --enable-rollback")
    assert "shop is ROLLBACK_COMPLETE" in stoker.refused("stack wait shop")
    stoker("stack delete shop --yes")
    assert "DELETE_COMPLETE" in stoker("stack wait shop")
