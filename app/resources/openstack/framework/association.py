"""A type that makes nothing of its own: it ties things together, such as a volume to a server."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import ClassVar

from app.contract import (
    Context,
    Degraded,
    InTransition,
    Json,
    Resource,
    ResourceFailed,
    Retry,
    Standing,
    is_known,
)
from app.resources.openstack.client.errors import Refused
from app.resources.openstack.framework import claims
from app.resources.openstack.framework.claims import ClaimingType
from app.resources.openstack.framework.job import Job, Stage

Link = dict[str, Json]
_HELD = "links"  # in `ctx.data`: every link that it may have made. Each is on disk before the cloud hears of it.
_FOUND = "found_links"  # in `ctx.data`: those that somebody else had made already, which it never undoes


class LinkType(ClaimingType):
    holds_exclusively = is_link = True
    sole: ClassVar[bool] = False  # a link that is there already is somebody else's, and a failure
    listed_in: ClassVar[str | None] = None  # the property that has an item for each link, if there are several

    def wanted(self, job: Job) -> list[Link]:
        raise NotImplementedError

    def present(self, job: Job, links: Sequence[Link]) -> list[Link]:
        """Those that the cloud has."""
        raise NotImplementedError

    def tie(self, job: Job, link: Link) -> bool | None:
        """Safe to repeat. False until it is in place."""
        raise NotImplementedError

    def untie(self, job: Job, link: Link) -> bool | None:
        """Safe to repeat, even when either end is gone. False until it is undone."""
        raise NotImplementedError

    def intact(self, job: Job, links: Sequence[Link]) -> list[Link]:
        """Those that are present, and still as they were made."""
        return self.present(job, links)

    def transition(self, job: Job, link: Link) -> str | None:
        """For a link that is not present: why it is too early to say that it was undone."""
        return None

    def claims_on(self, link: Link) -> set[str]:
        """Two links that have one of these in common are the same, or cannot both be in place."""
        return {f"link {json.dumps(link, sort_keys=True)}"}

    def free(self, job: Job, link: Link, rivals: Sequence[Resource]) -> bool:
        """Undo what those have in place that is in this link's way. False until it is undone."""
        done = True
        for other in rivals:
            for theirs in other.data.get(_HELD, ()) if other.implementation == self.name else ():
                if theirs != link and not self.claims_on(theirs).isdisjoint(self.claims_on(link)):
                    job.ctx.displace(other)
                    done = self.untie(job, theirs) is not False and done
        return done

    def overwrites(self, new: Link, old: Link) -> bool:
        """Whether making the one undoes the other. One call then moves it, and no second one can land late."""
        return False

    def has_passed_on(self, job: Job, link: Link) -> bool:
        """Whether another resource wants the very same link."""
        wanted = self.claims_on(link)
        others = (other for other in job.ctx.rivals(wanted) if all(claims.wants(other, one) for one in wanted))
        return any(other.implementation != self.name or link in other.data.get(_HELD, ()) for other in others)

    def identity(self, job: Job, links: Sequence[Link]) -> str:
        return job.id or job.ctx.token

    def claims(self, resource: Resource) -> Collection[str]:
        return self._claims_on_all(resource.data.get(_HELD, ()))

    def wanted_claims(self, job: Job) -> set[str]:
        return self._claims_on_all(job.memo["wanted"])

    def _claims_on_all(self, links: Sequence[Link]) -> set[str]:
        return {claim for link in links for claim in self.claims_on(link)}

    def creating(self) -> Sequence[Stage]:
        return self.intend, self.make_room, self.tie_all, self.record, self.keep_claims

    def updating(self) -> Sequence[Stage]:
        moving = self.untie_unwanted, self.make_room, self.tie_all, self.forget_moved
        return self.intend, *moving, self.record, self.keep_claims

    def deleting(self) -> Sequence[Stage]:
        return (self.untie_unwanted,)

    def intend(self, job: Job) -> bool:
        if "wanted" in job.memo:
            return True
        wanted, held, data = self.wanted(job), job.ctx.data.get(_HELD, []), job.ctx.data
        new, had = [link for link in wanted if link not in held], self._claims_on_all(held)
        # A link that it held in another form, such as at another device, is its own.
        unknown = [link for link in new if not self.claims_on(link) <= had and not self._is_the_trees(job, link)]
        if (found := self.present(job, unknown)) and self.sole:
            raise ResourceFailed(f"Something else has already joined {_ends(found[0])}.", kind="Conflict")
        if found:
            data[_FOUND] = [*data.get(_FOUND, ()), *found]
        job.memo["wanted"], data[_HELD] = wanted, held + new
        self.note_moves(job, had)
        job.ctx.physical_id = self.identity(job, wanted)
        return not new

    def _is_the_trees(self, job: Job, link: Link) -> bool:
        """Whether another resource made it, and it may pass from that one to this."""
        others = [one for one in job.ctx.rivals(self.claims_on(link)) if link not in one.data.get(_FOUND, ())]
        return any(not self.sole or job.ctx.standing(other) is not Standing.STAYING for other in others)

    def make_room(self, job: Job) -> bool:
        rivals = self.yielding(job)
        return rivals is not None and False not in [self.free(job, link, rivals) for link in job.memo["wanted"]]

    def forget(self, job: Job, links: Sequence[Link]) -> None:
        """It has not made these, and will not."""
        for key in (_HELD, _FOUND):
            job.ctx.data[key] = [link for link in job.ctx.data.get(key, ()) if link not in links]

    def untie_unwanted(self, job: Job) -> bool:
        wanted = job.memo.get("wanted", [])
        moving = [old for old in job.ctx.data.get(_HELD, ()) if any(self.overwrites(new, old) for new in wanted)]
        return self._untie_all_but(job, [*wanted, *moving])

    def let_go(self, job: Job) -> bool:
        return self._untie_all_but(job, job.memo["wanted"])

    def forget_moved(self, job: Job) -> None:
        job.ctx.data[_HELD] = list(job.memo["wanted"])

    def _untie_all_but(self, job: Job, kept: Sequence[Link]) -> bool:
        held, found = job.ctx.data.get(_HELD, []), job.ctx.data.get(_FOUND, [])
        for link in [link for link in held if link not in kept]:
            if link in found:
                job.ctx.note(f"The link between {_ends(link)} was there before, and is left as it is.")
                found.remove(link)
            elif not self.has_passed_on(job, link) and self.untie(job, link) is False:
                return False
            held.remove(link)
        return True

    def tie_all(self, job: Job) -> bool:
        tied = job.memo.setdefault("tied", [])
        for link in job.memo["wanted"]:
            try:
                if link not in tied and self.tie(job, link) is False:
                    return False
            except Refused:
                # An earlier call whose answer was lost may have made it, even a moment ago.
                if not (self.present(job, [link]) or self.transition(job, link)):
                    job.ctx.data[_HELD] = [one for one in job.ctx.data[_HELD] if one != link]
                elif link not in (refused := job.memo.setdefault("refused", [])):
                    refused.append(link)
                    return False
                raise
            tied.append(link)
        return True

    def held(self, job: Job) -> list[Link]:
        return list(job.ctx.data[_HELD]) if _HELD in job.ctx.data else self.wanted(job)

    def affected_by(self, job: Job, link: Link) -> Iterable[str | None]:
        """The ids of the things whose attributes show the link."""
        return ()

    def affected(self, job: Job) -> Iterable[str | None]:
        return [one for link in job.ctx.data.get(_HELD, ()) for one in self.affected_by(job, link)]

    def record(self, job: Job) -> None:
        """It has no attributes."""

    def read(self, job: Job) -> Json:
        links = self.held(job)
        return {} if len(self.present(job, links)) == len(links) else None

    def verdict(self, job: Job) -> ResourceFailed | Retry | None:
        """A link has no id that could be gone, and an update makes it again."""
        intact = self.intact(job, links := self.held(job))
        undone = [link for link in links if link not in intact]
        if why := next(filter(None, (self.transition(job, link) for link in undone)), None):
            return InTransition(why)
        return Degraded(f"The link between {_ends(undone[0])} was undone.") if undone else None

    def can_be_read(self, given: Mapping[str, Json]) -> bool:
        return is_known(dict(given))

    def handle_adopt(self, ctx: Context) -> None:
        with self.job(ctx) as job:
            ctx.data[_HELD] = self.wanted(job)
            self.existing(job)

    def read_live(self, ctx: Context) -> Mapping[str, Json] | None:
        """Only a list can differ. That a single link was undone is for `handle_check` to say."""
        if self.listed_in is None or (items := ctx.properties.get(self.listed_in)) is None:
            return {}
        with self.looking(ctx) as job:
            intact = self.intact(job, links := self.wanted(job))
        return {self.listed_in: [one for one, link in zip(items, links, strict=True) if link in intact]}


def _ends(link: Link) -> str:
    return " and ".join(f"{key} {value}" for key, value in link.items() if value)
