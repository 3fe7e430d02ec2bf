"""The values from lower layers that the service's functions take, return and raise. The API needs no others."""

from app.engine.analysis.planned_change import PlannedChange as PlannedChange
from app.engine.analysis.validation import ValidatedStack as ValidatedStack
from app.engine.definitions.compiled import CompiledDefinition as CompiledDefinition
from app.engine.model.stack_ref import SIGNAL_TOKEN_PREFIX as SIGNAL_TOKEN_PREFIX
from app.engine.model.stack_ref import SignedReference as SignedReference
from app.engine.read.evaluation import Output as Output
from app.engine.runtime.runtime import Runtime as Runtime
from app.store.db.errors import DiskFull as DiskFull
from app.store.db.errors import Unavailable as Unavailable
from app.store.queries.listings import Filters as Filters
from app.store.queries.listings import Page as Page
from app.store.queries.listings import StackQuery as StackQuery
from app.store.queries.stacks import unpack_tags as unpack_tags
from app.store.schema.rows import EventRow as EventRow
from app.store.schema.rows import StackRow as StackRow
