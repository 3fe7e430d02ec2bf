"""The queries and bodies that the routes take. They also make up the OpenAPI document."""

from collections.abc import Mapping
from typing import Any

from apiflask import Schema
from marshmallow import ValidationError, fields, validate, validates_schema

from api.http.fields import Count, Flag, States, Values
from api.http.schemas import Lenient, Loaded, about
from app.service.interface import Filters, Page


class _Paged(Lenient):
    limit = Count(clamped=True)
    marker = fields.String(**about("The id of the last item already seen. An unknown one is ignored."))
    sort_keys = Values(split=True)
    sort_dir = fields.String(
        validate=validate.OneOf(["asc", "desc"]), **about("By default desc, or asc if there are sort_keys.")
    )


class StackListQuery(_Paged):
    id = Values()
    name = Values()
    status = States(**about("FAILED, or CREATE_FAILED."))
    action = States()
    stack_name = Values(**about("The same as `name`."))
    stack_status = States(**about("The same as `status`."))
    stack_action = States(**about("The same as `action`."))
    stack_owner = Values(**about("The same as `username`."))
    parent = Values(**about("The same as `owner_id`."))
    tenant = Values()
    username = Values()
    owner_id = Values(**about("The id of the parent stack."))
    tags = Values(split=True, **about("Stacks with all of these."))
    tags_any = Values(split=True, **about("Stacks with any of these."))
    not_tags = Values(split=True, **about("Leaves out stacks with all of these."))
    not_tags_any = Values(split=True, **about("Leaves out stacks with any of these."))
    show_deleted = Flag(load_default=False)
    show_nested = Flag(load_default=False)
    global_tenant = Flag(load_default=False, **about("Every project's stacks; for administrators."))
    with_count = Flag(load_default=False)


class StackShowQuery(Lenient):
    resolve_outputs = Flag(load_default=True)
    mark_secrets = Flag(load_default=False, **about("Each output gets the key `secret`. Stoker's addition."))


class NestedQuery(Lenient):
    show_nested = Flag(load_default=False)


class ValidateQuery(NestedQuery):
    ignore_errors = Values(split=True, load_default=(), **about("99001 accepts types that are unavailable here."))


class ResourceListQuery(Lenient):
    nested_depth = Count(clamped=True, load_default=0)
    with_detail = Flag(load_default=False)
    id = Values()
    name = Values()
    type = Values()
    status = States()
    action = States()
    physical_resource_id = Values()

    @validates_schema(pass_original=True)
    def _only_known(self, _: Loaded, given: Loaded, **__: Any) -> None:
        if unknown := [key for key in given if key not in self.fields]:
            raise ValidationError(f"Invalid filter parameters {unknown}")


class ResourceShowQuery(Lenient):
    with_attr = Values(load_default=())


class EventListQuery(_Paged):
    nested_depth = Count(clamped=True, load_default=0)
    resource_name = Values()
    resource_type = Values()
    resource_action = States()
    resource_status = States()


class TypeShowQuery(Lenient):
    with_description = Flag(load_default=False)


class TypeListQuery(TypeShowQuery):
    name = fields.String(**about("A regular expression for the start of the name."))
    version = fields.String(**about("The Heat release that brought a type. Stoker's types have none."))
    support_status = fields.String(
        validate=validate.OneOf(["UNKNOWN", "SUPPORTED", "DEPRECATED", "UNSUPPORTED", "HIDDEN"])
    )


class TypeTemplateQuery(Lenient):
    template_type = fields.String(load_default="cfn", validate=validate.OneOf(["cfn", "hot"]))


class FunctionsQuery(Lenient):
    with_condition_func = Flag(load_default=False)


class ActionBody(Lenient):
    """Exactly one key, whose value is null."""

    suspend = fields.Raw(allow_none=True)
    resume = fields.Raw(allow_none=True)
    check = fields.Raw(allow_none=True)
    cancel_update = fields.Raw(allow_none=True)
    cancel_without_rollback = fields.Raw(allow_none=True)

    @validates_schema(pass_original=True)
    def _exactly_one(self, known: Loaded, given: Loaded, **_: Any) -> None:
        if len(given) != 1:
            raise ValidationError("Multiple actions specified" if given else "No action specified")
        if not known:
            raise ValidationError(f"Invalid action {next(iter(given))} specified")


class DeleteQuery(Lenient):
    retain = Values(load_default=(), **about("`NAME` or `NESTED/NAME`: leave it as it is. Stoker's addition."))


class SnapshotBody(Lenient):
    name = fields.String(allow_none=True, validate=validate.Length(max=255))


class HealthBody(Schema):
    mark_unhealthy = Flag(
        required=True, error_messages={"required": "Missing mandatory (mark_unhealthy) key from mark unhealthy request"}
    )
    resource_status_reason = fields.String(load_default=None)


def page_of(query: Loaded, sortable: Mapping[str, str]) -> Page:
    """As in Heat, an unknown sort key is ignored, and the newest come first unless an order is asked for."""
    keys = [sortable[key] for key in query.get("sort_keys", ()) if key in sortable]
    descending = query.get("sort_dir", "asc" if keys else "desc") == "desc"
    return Page(query.get("limit"), query.get("marker"), keys, descending)


def filters_of(query: Loaded, names: Mapping[str, str]) -> Filters:
    return {column: query[key] for key, column in names.items() if query.get(key)}
