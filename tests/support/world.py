"""The plug-in test kit, with the direct access to tables that the engine's own tests need."""

from sqlalchemy import func, select

from app.store import tables
from stoker.sdk import testing
from stoker.sdk.testing import ADMIN, SWEEP_SECONDS, as_files, hot, resource

__all__ = ["ADMIN", "SWEEP_SECONDS", "Stack", "World", "as_files", "hot", "resource"]


class World(testing.World):
    def stack(self, stack_id):
        return Stack(self, stack_id)

    def count(self, table):
        return self.database.reader.run(select(func.count()).select_from(table))[0][0]


class Stack(testing.Stack):
    def events(self, nested=False):
        """Whole rows, with their sealed properties."""
        table = tables.events
        mine = table.c.root_id == self.id if nested else table.c.stack_id == self.id
        return self.world.database.reader.run(select(table).where(mine).order_by(table.c.number))
