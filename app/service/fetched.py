"""A request whose template is at a URL."""

from dataclasses import replace

from app.engine import fetching
from app.engine.settings import EngineSettings
from app.service.errors import BadRequest
from app.service.requests import StackRequest


def with_fetched_template(request: StackRequest, settings: EngineSettings) -> StackRequest:
    """Heat ignores the URL if the template comes with it, and some clients send both."""
    if request.template is not None or not request.template_url:
        return request
    try:
        return replace(request, template=fetching.get(request.template_url, settings).decode("utf-8-sig"))
    except fetching.FetchError as error:
        raise BadRequest(f"Could not retrieve template: {error}.") from None
    except UnicodeDecodeError:
        raise BadRequest("Could not retrieve template: it is not UTF-8 text.") from None
