"""The cloud as a whole: it takes a call, lets the faults at it, and hands it to a service."""

import json
from math import inf
from random import Random

from tests.support.openstack import glance, keystone, neutron, nova, octavia, offers, quotas, swift, transport  # noqa: F401
from tests.support.openstack.cinder import volume_types
from tests.support.openstack.faults import Rule, matches
from tests.support.openstack.neighbour import Neighbour
from tests.support.openstack.routing import USERS, Answer, ApiError, Call, error_answer, no_such_route, resolve
from tests.support.openstack.state import NEIGHBOUR, STOKER, State

EPOCH = 1_800_000_000.0  # where a world's clock starts


class SimulatedCloud(State):
    def __init__(self, seed=0, clock=lambda: EPOCH):
        super().__init__(f"things {seed}", clock)
        self.soft_delete = 0  # for how many seconds Nova keeps a deleted server
        self.personality_quota = 10240  # bytes of one file, in base64; -1 is no limit
        self.extensions = set(neutron.EXTENSIONS)
        # Neutron's `tag-creation` only adds POST .../tags. Released versions refuse tags in a create, or drop them.
        self.tags_in_create = False
        self.zones = ["nova"]
        self.calls, self.rules, self.before, self.after = [], [], [], []
        self._luck, self._world = Random(f"faults {seed}"), None
        self.neighbour = self.neighbour_as("demo")
        with self.serving(Call(None, USERS["admin"], "", "", "")):
            for service in (keystone, glance, nova, volume_types, neutron):
                service.furnish(self)
        self.changes.clear()

    # Stoker's side

    def provider(self, user="demo", without=()):
        """What `cloud_types` takes. `without` names the services that its clouds.yaml turns off."""
        return transport.Provider(self, user, tuple(without))

    def world(self, folder, types=(), user="demo", without=(), **settings):
        """A world with every OpenStack type, whose clock becomes the cloud's."""
        self._world = world = transport.CloudWorld(folder, self.provider(user, without), types, **settings)
        self.clock = lambda: world.now
        return world

    def pass_time(self, seconds):
        """With no task running meanwhile."""
        if seconds:
            self._world.now += seconds

    # Misbehaving

    def fail(self, fault, service=None, method=None, path="", *, times=None, seconds=None, rate=None, skip=0):
        """Once, unless it is told how often or for how long. Of several rules, the oldest that matches strikes."""
        if times is None:
            times = 1 if seconds is None and rate is None else inf
        until = inf if seconds is None else self.now + seconds
        self.rules.append(Rule(fault, (service, method, path), times, until, rate, skip))
        return self.rules[-1]

    def behave(self):
        """Ends every fault. Requests that are held back land now."""
        self.catch_up()
        rules, self.rules = self.rules, []
        for call in (call for rule in rules for call in rule.held):
            self.land(call)

    def force(self, kind, thing_id, seconds=None, **values):
        """The operator writes to the service's database. After `seconds`, what is still as forced is put back."""
        self.catch_up()
        call, thing = Call(NEIGHBOUR, USERS["admin"], "", "", "", at=self.now), self.tables[kind][thing_id]
        before = {key: thing[key] for key in values}
        with self.serving(call):
            self.change(kind, thing, **values)

        def put_back():
            self.change(kind, thing, **{key: before[key] for key in values if thing[key] == values[key]})

        if seconds is not None:
            self.schedule(seconds, call, put_back)

    # Looking

    def things(self, kind):
        self.catch_up()
        with self.serving(Call(None, USERS["admin"], "", "GET", "", version=(2, 46))):
            return _copy({key: self.view(kind, one) for key, one in self.tables[kind].items()})

    def calls_to(self, service=None, method=None, path=""):
        return [call for call in self.calls if call.actor == STOKER and matches(call, service, method, path)]

    def neighbour_as(self, user):
        def send(service, method, path, body, query, version, as_admin):
            query = {key: [str(value)] for key, value in query.items()}
            who = USERS["admin" if as_admin else user]
            answer = self.serve(Call(NEIGHBOUR, who, service, method, path, query, body, transport.parsed(version)))
            return answer.status, _copy(answer.body)

        return Neighbour(send)

    # Serving

    def serve(self, call):
        stokers = call.actor == STOKER
        call.at, call.ids = self.now, resolve(call)[1]
        for hook in list(self.before) if stokers else ():
            hook(call)
        self.catch_up()
        call.at = self.now  # a hook may have run the world
        self.calls.append(call)
        try:
            answer = self._struck(call) if stokers else self.land(call)
            call.status = answer.status
            return answer
        finally:
            for hook in list(self.after) if stokers else ():
                hook(call)

    def _struck(self, call):
        for rule in self.rules:
            while rule.held and matches(call, *rule.where):
                self.land(rule.held.pop(0))
        for rule in self.rules:
            if rule.strikes(call, self._luck):
                rule.hits.append(call)
                call.fault = rule.fault
                return rule.fault.strike(self, call, rule)
        return self.land(call)

    def land(self, call):
        handler, ids = resolve(call)
        call.body = _copy(call.body)
        with self.serving(call):
            try:
                result = handler(self, call, *ids) if handler else no_such_route(call.service)
            except ApiError as error:
                result = error_answer(call.service, error.status, error.message, error.name)
        if not isinstance(result, Answer):
            result = Answer(*result) if isinstance(result, tuple) else Answer(200 if result else 204, result)
        call.answer = result
        return result


def _copy(value):
    return None if value is None else json.loads(json.dumps(value))
