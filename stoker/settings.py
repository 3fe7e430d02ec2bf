"""Every setting comes from a flag, a STOKER_* variable or ./stoker.toml, in that order of precedence."""

import difflib
import ipaddress
import json
import os
import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import platformdirs
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    DirectoryPath,
    Field,
    IPvAnyNetwork,
    ValidationError,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict, TomlConfigSettingsSource

from stoker.errors import StokerError
from workers.broker import parse_broker

CONFIG_FILE = "stoker.toml"
_LOOPBACK = (ipaddress.ip_network("127.0.0.0/8"), ipaddress.ip_network("::1"))


def _http_url(url: str) -> str:
    parts = urlsplit(url)
    if url and not (parts.scheme in ("http", "https") and parts.hostname and parts.port != 0):
        raise ValueError("should look like http://HOST:PORT")
    return url.rstrip("/")


def _database_url(url: str) -> str:
    if url and not ("://" in url and url.startswith(("sqlite", "postgresql"))):
        raise ValueError("should look like postgresql://USER:PASSWORD@HOST/NAME or sqlite:///PATH")
    return url


def _broker_url(url: str) -> str:
    if url and (tls := parse_broker(url).tls):
        for path in tls.files:
            if not os.access(path, os.R_OK):
                raise ValueError(f"names the file {path}, which cannot be read")
    return url


def _long_enough(key: str) -> str:
    if 0 < len(key) < 32:
        raise ValueError("should have at least 32 characters")
    return key


def _fits_a_header(token: str) -> str:
    if not all("!" <= character <= "~" for character in token):
        raise ValueError("should be printable ASCII with no spaces")
    return token


def _from_json(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError as error:
        raise ValueError(f"is not JSON: {error}") from None


def _from_commas(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _fetch_prefix(url: str) -> str:
    from app.engine.runtime.outbound_http import Address, FetchError
    from app.resources.haproxy.endpoint import SCHEMES, Endpoint

    if url.startswith(SCHEMES):
        Endpoint.parse(url)
        return url
    try:
        if Address.parse(url).query or "*" in url:
            raise FetchError("an entry has no query or wildcard")
    except FetchError as error:
        raise ValueError(f"should look like https://HOST[:PORT][/PATH]: {error}") from None
    return url


Amount = Annotated[float, Field(ge=0, allow_inf_nan=False)]
FetchPrefix = Annotated[str, AfterValidator(_fetch_prefix)]
HttpUrl = Annotated[str, AfterValidator(_http_url)]
Port = Annotated[int, Field(ge=0, le=65535)]
Token = Annotated[str, AfterValidator(_fits_a_header)]
Lowercase = BeforeValidator(lambda value: value.lower() if isinstance(value, str) else value)
InHome = BeforeValidator(lambda value: Path(value).expanduser().absolute() if isinstance(value, str | Path) else value)


class Region(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    url: HttpUrl = Field(min_length=1)
    token: Token = Field("", repr=False)


class Settings(BaseSettings):
    """An empty string means "not set"; stoker.server.processes fills in what a server derives or generates."""

    model_config = SettingsConfigDict(env_prefix="STOKER_", env_ignore_empty=True, toml_file=CONFIG_FILE, frozen=True)

    state_dir: Annotated[Path, InHome] = Field(default_factory=lambda: platformdirs.user_data_path("stoker"))
    database_url: Annotated[str, AfterValidator(_database_url)] = Field("", repr=False)
    broker_url: Annotated[str, AfterValidator(_broker_url)] = Field("", repr=False)
    secret_key: Annotated[str, AfterValidator(_long_enough)] = Field("", repr=False)

    host: str = Field("127.0.0.1", min_length=1)
    port: Port = 8004
    public_url: HttpUrl = ""
    trusted_proxies: Annotated[tuple[IPvAnyNetwork, ...], NoDecode, BeforeValidator(_from_commas)] = _LOOPBACK
    auth: Annotated[Literal["token", "keystone", "none"], Lowercase] = "token"
    token: Token = Field("", repr=False)
    keystone_cloud: str = ""

    concurrency: int = Field(8, ge=1)
    lease_seconds: float = Field(15, gt=0, allow_inf_nan=False)
    local_resources: bool | None = None
    environment_dir: Annotated[Path, InHome] | None = None  # it may be gone: stacks hold their own copy
    plugin_dir: Annotated[DirectoryPath, InHome] | None = None
    provider_dir: Annotated[Path, InHome] | None = None
    provider_processes: int = Field(8, ge=1)
    region: str = Field("RegionOne", min_length=1)
    regions: Annotated[dict[str, Region], NoDecode, BeforeValidator(_from_json)] = Field(default_factory=dict)

    max_body_mib: float = Field(64, gt=0, le=256)
    max_resources: int = Field(100_000, ge=1)
    max_depth: int = Field(20, ge=0, le=50)
    budget_mib: float = Field(192, gt=0, allow_inf_nan=False)
    budget_seconds: float = Field(4, gt=0, allow_inf_nan=False)
    requests_per_second: Amount = 1000
    fetch_allow: Annotated[tuple[FetchPrefix, ...], NoDecode, BeforeValidator(_from_commas)] = ()
    fetch_seconds: float = Field(10, gt=0, le=600)
    fetch_max_mib: float = Field(4, gt=0, le=256)

    keep_events_days: Amount = 90
    keep_deleted_days: Amount = 30
    keep_definitions_days: Amount = 1

    flower: bool = False
    flower_port: Port | None = None
    flower_url: HttpUrl = ""
    log_level: Annotated[Literal["debug", "info", "warning", "error"], Lowercase] = "info"

    # The client's side.
    url: HttpUrl = ""
    project: str = Field("default", min_length=1)

    @classmethod
    def settings_customise_sources(cls, *_: Any, **sources: Any) -> tuple[Any, ...]:
        return sources["init_settings"], sources["env_settings"], TomlConfigSettingsSource(cls)


def load_settings(**flags: Any) -> Settings:
    """A flag that is None was not given."""
    given = {name: value for name, value in flags.items() if value is not None}
    try:
        return Settings(**given)
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, OSError) as error:
        raise StokerError(f"cannot read {CONFIG_FILE}: {error}") from None
    except ValidationError as error:
        raise StokerError("\n".join(_explain(problem, given) for problem in error.errors())) from None


def _explain(problem: Any, flags: dict[str, Any]) -> str:
    """Never quotes the value, which may be a secret."""
    name, *inside = (str(step) for step in problem["loc"])
    if problem["type"] == "extra_forbidden" and not inside:
        close = difflib.get_close_matches(name, Settings.model_fields, n=1)
        return f"{CONFIG_FILE} has an unknown setting {name!r}" + (f"; did you mean {close[0]!r}?" if close else "")
    source = f"--{name.replace('_', '-')}" if name in flags else f"{variable(name)} (or {name} in {CONFIG_FILE})"
    message = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
    return ": ".join([source, *inside, message])


def variable(name: str) -> str:
    return f"STOKER_{name.upper()}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def http_url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
