"""One number from Prometheus."""

import math
from typing import Annotated, Literal
from urllib.parse import urlencode

from pydantic import BaseModel, Field, ValidationError

from app.contract import Context, Kind, Unreadable
from app.resources.base.properties import updatable

BASE_URL = updatable(Kind.STRING, "Prometheus's base URL, under `STOKER_FETCH_ALLOW`.", required=True)


class _Series(BaseModel):
    value: tuple[float, float]  # its time, and the number


class _Vector(BaseModel):
    resultType: Literal["vector"]
    result: list[_Series]


class _Scalar(BaseModel):
    resultType: Literal["scalar"]
    result: tuple[float, float]


class _Answer(BaseModel):
    status: Literal["success"]
    data: Annotated[_Vector | _Scalar, Field(discriminator="resultType")]


def query_url(base_url: str, query: str) -> str:
    return f"{base_url.rstrip('/')}/api/v1/query?{urlencode({'query': query}, errors='replace')}"


def measure(ctx: Context, base_url: str, query: str) -> float:
    """Raises Unreadable, saying why, unless the query gives one finite number."""
    try:
        data = _Answer.model_validate_json(ctx.fetch(query_url(base_url, query))).data
    except ValidationError:
        raise Unreadable("the answer is not an instant vector or a scalar of Prometheus") from None
    values = [data.result[1]] if isinstance(data, _Scalar) else [series.value[1] for series in data.result]
    if len(values) > 1:
        raise Unreadable(f"the query gives {len(values)} series; make them one, with sum() or avg()")
    if not values or not math.isfinite(values[0]):
        raise Unreadable(f"the query gives {values[0] if values else 'no series'}")
    return values[0]
