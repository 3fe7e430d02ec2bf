"""A tour of the commands, which must reach every route of the API."""

from pathlib import Path

import yaml

from tests.cli.terminal import write
from tests.support.cloud import server
from tests.support.groups import scaling_group, site
from tests.support.world import hot, resource

NOT_FOR_PEOPLE = {
    "discovery.list_versions": "version discovery, for Heat's clients",
    "discovery.show_version": "version discovery, for Heat's clients",
    "discovery.show_project_version": "version discovery, for Heat's clients",
    "previews.preview_stack": "`stack plan` says all that this does",
    "previews.preview_update": "`stack plan` says all that this does",
    "signed": "guests' signed URLs; `stack signal` does the same with a token",
    "polling": "guests' agents; `resource metadata` reads the same with a token",
    "groups.list_targets": "Prometheus's service discovery",
    "openapi": "the API's own description",
    "console.show_session": "who is logged in to the console",
    "console.show_pulse": "a lean `stack show`, for the console",
    "console.show_graph": "a lean `stack resources`, for the console",
    "console.show_node": "a masked `resource show`, for the console",
    "console.search_events": "`stack events`, searched for the console",
    "console_forms": "what the console's forms and details show",
    "console_pages": "the console's files",
}


def test_every_route_has_a_command(stoker):
    for tour in (definitions, plans, operations, hooks, groups, moving, software, the_server):
        tour(stoker)
    routes = {
        (rule.endpoint, method)
        for rule in stoker.api.app.url_map.iter_rules()
        for method in rule.methods - {"HEAD", "OPTIONS"}
        if not {rule.endpoint, rule.endpoint.partition(".")[0]} & set(NOT_FOR_PEOPLE)
        and (rule.endpoint != "stacks.find_stack" or method == "GET")  # the same redirect for every method
    }
    assert routes - stoker.served == set(), "give it a command, and use that command in a tour"


def definitions(stoker):
    write("inner.yaml", hot({"db": server() | {"metadata": {"role": "db"}}}))
    template = hot({"inner": resource("inner.yaml"), "app": server()}, {"id": {"get_resource": "app"}})
    write("shop.yaml", template)
    write("env.yaml", {"parameter_defaults": {"colour": "red"}})
    assert "Parameters" in stoker.json("template check -t shop.yaml")
    assert "3 to create" in stoker("stack plan shop -t shop.yaml")
    stoker("stack create shop -t shop.yaml -e env.yaml --tags a,b --wait")
    assert yaml.safe_load(stoker("stack template shop")) == stoker.json("stack template shop") == template
    assert "colour: red" in stoker("stack environment shop")
    assert "inner.yaml" in stoker("stack files shop")
    assert "Sim::Server" in stoker("stack files shop inner.yaml")
    assert stoker("stack output shop id").startswith("m")
    assert "No description" in stoker("stack output shop --describe")
    assert "image: v1" in stoker("resource show shop inner/db")
    assert stoker.json("resource metadata shop inner/db") == {"role": "db"}
    [event] = stoker.json("resource events shop inner/db --limit 1")
    assert "CREATE_COMPLETE" in stoker(f"resource event shop inner/db {event['id']}")
    stoker("resource mark-unhealthy shop inner/db --reason slow")
    assert [line.split()[0] for line in stoker("stack resources shop --name db --status failed").splitlines()[1:]] == [
        "inner/db"
    ]
    assert "slow" in stoker("stack events shop --status failed --name db")
    stoker("resource mark-healthy shop inner/db")
    assert stoker.json("stack resources shop --name db --status failed") == []
    assert "10.0 s  critical" in stoker("stack timeline shop --critical")
    stoker("stack update shop -t shop.yaml --wait")
    stoker("stack deploy shop -t shop.yaml")
    stoker("stack check shop --wait")
    assert "shop" in stoker("stack list")


def plans(stoker):
    first = stoker.json("stack plan shop -t shop.yaml --save")["id"]
    second = stoker.json("stack plan shop --existing --save")["id"]
    assert "No changes" in stoker(f"stack plans show shop {first}")
    stoker(f"stack apply shop {second} --wait")
    assert "outdated" in stoker("stack plans list shop")
    assert "cannot be applied" in stoker(f"stack plans show shop {first}")
    assert "has changed since" in stoker.refused(f"stack apply shop {first}")
    stoker(f"stack plans discard shop {first}")
    assert stoker.json("stack plans list shop") == []

    first, second = (stoker.json("stack plan next -t shop.yaml --save")["id"] for _ in range(2))
    assert "3 to create" in stoker(f"stack plans show next {first}")
    assert "could not be found" in stoker.refused(f"stack apply other {first}")
    assert "CREATE_COMPLETE" in stoker(f"stack apply next {second} --wait")
    assert "outdated" in stoker("stack plans list next")
    stoker(f"stack plans discard next {first}")
    assert stoker.json("stack plans list next") == []


def operations(stoker):
    assert "are up to date" in stoker("stack refresh shop")
    assert "in sync: 2 resources" in stoker("stack drift shop --detailed-exitcode")
    assert "`0 6 * * *` (Asia/Tokyo)" in stoker("stack drift shop --schedule '0 6 * * *' --timezone Asia/Tokyo")
    assert stoker.json("stack drift shop --last")["schedule"]["timezone"] == "Asia/Tokyo"
    stoker("stack drift shop --clear-schedule")
    assert "not checked on a schedule" in stoker("stack drift shop --last")
    stoker("stack protect shop")
    assert "from deletion" in stoker("stack show shop")
    stoker("stack unprotect shop")
    assert stoker.json("stack show shop")["protected"] is False
    stoker(f"stack create bad -t {write('bad.yaml', hot({'db': server(image='bad')}))} --wait", 1)
    assert "The first failure was in db" in stoker("stack why bad")
    assert "bad is UPDATE_FAILED" in stoker.refused("stack retry bad --wait")
    stoker("stack delete bad --yes --wait")
    assert "with all its remote stacks" in stoker.run(f"stack recover lost -t {write('lost.yaml', hot())}").err


def hooks(stoker):
    write("hooks.yaml", {"resource_registry": {"resources": {"inner": {"db": {"hooks": "pre-create"}}}}})
    stoker("stack create held -t shop.yaml -e hooks.yaml")
    stoker.api.world.run_for(60)
    assert stoker.json("resource hooks held") == [{"resource": "inner/db", "hook": "pre-create"}]
    assert "inner/db waits for approval" in stoker("stack why held")
    stoker("resource clear-hook held inner/db pre-create")
    stoker.api.world.run_for(60)
    assert "Nothing is waiting" in stoker("stack why held")


def groups(stoker):
    def template(image):
        rolling = {"max_batch_size": 1, "pause_time": 100, "checkpoints": [{"size": 1}]}
        group = scaling_group(4, rolling, group={"drain_timeout": 600}, image=image)
        return write("farm.yaml", site(group))

    world = stoker.api.world
    stoker(f"stack create farm -t {template('v1')} --wait")
    member = stoker.json("group members farm web")[0]["name"]
    for command in ("protect", "unprotect", "remove", "drained"):
        assert stoker(f"group {command} farm web {member}").startswith("web: ")
        world.run_for(60)
    removal = stoker("group history farm web").splitlines()[-1]
    assert removal.split()[1:] == ["4", "->", "3", "0-50", "member", "removed", member]
    assert stoker.json("schedule list") == stoker.json("schedule list farm") == []
    stoker(f"stack update farm -t {template('v2')}")
    world.run_for(30)
    for command in ("pause", "status", "resume"):
        assert "web" in stoker(f"rollout {command} farm")
    assert "approved past 1" in stoker("rollout approve farm --checkpoint 1")
    assert "ROLLBACK_COMPLETE" in stoker("rollout abort farm --wait")
    stoker("stack update farm --existing --wait")


def moving(stoker):
    stoker("stack snapshot create shop --name before --wait")
    assert stoker.json("stack snapshot show shop before")["name"] == "before"
    stoker("stack snapshot restore shop before --wait")
    stoker("stack snapshot delete shop before")
    stoker("stack abandon shop --yes -o shop.json")
    assert '"resources"' in stoker("stack export shop --abandoned")
    assert "can be adopted" in stoker("stack adopt again --adopt-file shop.json --dry-run")
    assert stoker.json("stack list --name again") == []


def software(stoker):
    Path("setup.sh").write_text("echo hello\n")
    made = stoker.json("""software config create setup --config-file setup.sh --inputs '[{"name": "port"}]'""")
    config = made["id"]
    assert config in stoker("software config list --limit 1")
    assert "echo hello" in stoker(f"software config show {config}")
    made = stoker.json(f"""software deployment create --server s1 --config {config} --input-values '{{"port": 1}}'""")
    deployment = made["id"]
    assert deployment in stoker("software deployment list --server s1")
    assert deployment not in stoker("software deployment list --server s2")
    assert "echo hello" in stoker("software deployment metadata s1")
    stoker(f"software deployment update {deployment} --status COMPLETE")
    shown = stoker.json(f"software deployment show {deployment}")
    assert (shown["status"], shown["input_values"]) == ("COMPLETE", {"port": 1})
    stoker(f"software deployment delete {deployment}")
    stoker(f"software config delete {config}")
    assert stoker.json("software config list") == []


def the_server(stoker):
    assert [line.split()[0] for line in stoker("type list --name Sim").splitlines()] == ["TYPE", "Sim::Server"]
    assert "is refused" in stoker("type show Sim::Server")
    assert "type: Sim::Server" in stoker("type template Sim::Server")
    assert "2021-04-16" in stoker("template versions")
    assert "equals" in stoker("template functions 2021-04-16 --conditions")
    assert stoker("server services").startswith("SERVICE")
    assert stoker.json("server version")["api"]["revision"] in stoker("server version")
    assert stoker("server health") == "OK\n"
    assert stoker.json("server metrics")[0]["name"] in stoker("server metrics")
