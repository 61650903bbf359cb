"""What the two client libraries share: the connection, and the meaning of its failures."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from types import ModuleType

import httpx2

from threadkeep.api.tools.base import Tool
from threadkeep.base.model import Json
from threadkeep.base.refusals import error_detail, retry_after, when_to_retry
from threadkeep.librarian.llm.dialogue import ModelFailed
from threadkeep.librarian.llm.endpoints import Endpoint

_CONNECT_SECONDS = 10
_HEADERS = ("host", "accept", "accept-encoding", "content-type", "content-length", "anthropic-version")
_REMEDIES = {
    401: "Check the endpoint's key",
    403: "Check the endpoint's key",
    404: "Check the endpoint's address and the model's name",
}
_REMEDY = "Check that the endpoint works, and that its model can call tools"
_MISSHAPEN = (AttributeError, LookupError, TypeError, ValueError, RecursionError)


class StreamCutOff(Exception):
    """A stream ended before its last event."""


def timeout(seconds: int) -> httpx2.Timeout:
    return httpx2.Timeout(seconds or None, connect=_CONNECT_SECONDS)


def connection(credentials: Mapping[str, str]) -> httpx2.Client:
    """A client with no proxy and no redirect, so that text and key reach only the address that was set."""

    def restrict(request: httpx2.Request) -> None:
        # The libraries add headers from the environment, which are meant for their makers' own servers.
        for name in set(request.headers) - set(_HEADERS):
            del request.headers[name]
        request.headers.update({"user-agent": "threadkeep", **credentials})

    return httpx2.Client(trust_env=False, follow_redirects=False, event_hooks={"request": [restrict]})


def declaration(tool: type[Tool], schema_key: str) -> Json:
    """A tool as both formats describe it, but for their names for its schema."""
    schema = tool.input_schema(is_plain=True)
    return {"name": tool.tool_name, "description": tool.description(), schema_key: schema}


def decoded(arguments: Json) -> Json:
    """A call's arguments, or the text as it is if that is not JSON."""
    if not isinstance(arguments, str):
        return {} if arguments is None else arguments
    try:
        return json.loads(arguments.strip() or "{}", parse_constant=str)
    except (ValueError, RecursionError):
        return arguments


def as_text(output: Json) -> str:
    return output if isinstance(output, str) else json.dumps(output, ensure_ascii=False)


@contextmanager
def explained(library: ModuleType, endpoint: Endpoint) -> Iterator[None]:
    """Turn a library's errors into `ModelFailed`. Both give theirs the same names."""
    subject = f"The model at {endpoint.host}"
    try:
        yield
    except library.APIStatusError as error:
        # An error event within a stream comes under the status of its beginning.
        status = error.status_code if error.status_code != 200 else 500
        detail, wait = error_detail(error.body, endpoint.key), retry_after(error.response.headers.get)
        remedy = when_to_retry(wait) if status == 429 or wait else _REMEDIES.get(status, _REMEDY)
        cause = f"{subject} answered with status {status}{detail}"
        raise ModelFailed(cause, remedy, status, wait, detail) from error
    except (library.APITimeoutError, httpx2.TimeoutException) as error:
        raise ModelFailed(
            f"{subject} timed out", "Check that it runs, or raise llm_timeout_seconds"
        ) from error
    except (library.APIConnectionError, httpx2.HTTPError, httpx2.InvalidURL) as error:
        cause = f"{subject} cannot be reached ({error.__cause__ or error})"
        raise ModelFailed(cause, "Check that it runs, and check its address") from error
    except library.APIError as error:
        raise ModelFailed(f"{subject} failed{error_detail(error.body, endpoint.key)}", _REMEDY) from error
    except StreamCutOff as error:
        raise ModelFailed(f"{subject} broke off its reply", _REMEDY) from error
    except _MISSHAPEN as error:
        cause = f"{subject} did not reply in the {endpoint.api} format"
        raise ModelFailed(cause, "Check the endpoint's address and format") from error
