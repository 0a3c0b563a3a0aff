"""Every setting, and the only module that reads the environment."""

import ipaddress
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    IPvAnyNetwork,
    ValidationError,
    model_validator,
)

from errata.errors import StartupError

PREFIX = "ERRATA_"
SPACE_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$"
Role = Literal["viewer", "reviewer", "admin"]
ROLES: tuple[Role, ...] = ("viewer", "reviewer", "admin")  # each may do all that those before it may


class Grant(NamedTuple):
    """What a group of the company's sign-in may do."""

    group: str
    role: Role
    spaces: tuple[str, ...]  # none: every space


def _comma_separated(value: Any) -> Any:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _embedder(value: Any) -> Any:
    """A stack keeps its parameters through an upgrade, and `minilm` was the local embedder's name."""
    return "granite" if value == "minilm" else value


def _http_url(value: str) -> str:
    if not re.fullmatch(r"https?://[^\s/?#]+(/\S*)?", value):
        raise ValueError("must be an http:// or https:// URL")
    return value.rstrip("/")


def _origin(value: str) -> str:
    if not re.fullmatch(r"https?://[^\s/?#*]+/?", value):
        raise ValueError("must list origins such as https://help.example.com")
    return value.rstrip("/").lower()


def _grant(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    group, _, access = value.rpartition("=")
    role, limited, names = access.partition(":")
    spaces = [name.strip() for name in names.split("+")] if limited else []
    if not (group and role.strip() in ROLES and all(re.fullmatch(SPACE_PATTERN, name) for name in spaces)):
        raise ValueError("must list groups and their roles, such as it=admin, support=reviewer:shop+docs")
    return group.strip(), role.strip(), spaces


def _secure_url(value: str) -> str:
    if not (value.startswith("https://") or is_loopback(urlsplit(value).hostname or "")):
        raise ValueError("must be an https:// URL")
    return value


Url = Annotated[str, AfterValidator(_http_url)]
Share = Annotated[float, Field(ge=0, le=1)]
Days = Annotated[float, Field(gt=0, le=36_500)]
Secret = Annotated[str | None, Field(repr=False)]


class Settings(BaseModel):
    """Field `name` is read from `ERRATA_NAME`. docs/settings.md describes each one."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, protected_namespaces=(), defer_build=True
    )

    backend: Literal["local", "aws"] = "local"
    host: str = "127.0.0.1"
    port: int = Field(8787, ge=0, le=65_535)
    url: Url = "http://127.0.0.1:8787"
    data_dir: Path | None = None
    models_dir: Path | None = None
    docs_dir: Path | None = None

    admin_token: Secret = None
    api_key: Secret = None
    moderation: Literal["open", "local", "review"] = "review"
    public_access: bool = False
    allowed_origins: Annotated[
        tuple[Annotated[str, AfterValidator(_origin)], ...], BeforeValidator(_comma_separated)
    ] = ()
    allowed_hosts: Annotated[tuple[str, ...], BeforeValidator(_comma_separated)] = ()
    trusted_proxies: Annotated[tuple[str, ...], BeforeValidator(_comma_separated)] = ()
    rate_limit_per_minute: int = Field(60, ge=0)

    oidc_issuer: Annotated[Url, AfterValidator(_secure_url)] | None = None
    oidc_client_id: str | None = None
    oidc_client_secret: Secret = None
    oidc_roles: Annotated[tuple[Annotated[Grant, BeforeValidator(_grant)], ...], BeforeValidator(_comma_separated)] = ()
    oidc_groups_claim: str = "groups"
    oidc_scopes: str = "openid email profile"
    oidc_session_hours: float = Field(8, gt=0, le=720)
    audit_ttl_days: Days = 730
    webhook_allowed_networks: Annotated[tuple[IPvAnyNetwork, ...], BeforeValidator(_comma_separated)] = ()

    corrections_enabled: bool = True
    matcher: Literal["verified", "cosine"] = "verified"
    match_threshold: Annotated[float, Field(gt=0, le=1)] | None = None
    judge_enabled: bool = True
    judge_model: str | None = None
    judge_deadline: float = Field(2, gt=0, le=20)
    correction_ttl_days: Days = 365
    answer_ttl_days: Days = 30
    vote_ttl_days: Days = 365

    cache_enabled: bool = True
    cache_ttl_days: Days = 7
    cache_distance: Share = 0.15
    trusted_distance: Share = 0.20
    trusted_threshold: int = Field(3, gt=0)
    flag_threshold: int = Field(-3, lt=0)
    auto_delete_threshold: int = Field(-5, lt=0)
    suppression_ttl: int = Field(300, ge=0)

    memos_enabled: bool = True
    memo_ttl_days: Days = 365
    memo_recall: Literal["tag", "before"] = "tag"
    memo_top_k: int = Field(1, ge=1, le=10)
    memo_rounds: int = Field(2, ge=1, le=5)
    memo_threshold: Share | None = None
    memo_phrases: bool = True

    upstream_url: Url | None = None
    upstream_api_key: Secret = None
    model: str | None = None
    bedrock_model: str | None = None
    knowledge_base_id: str | None = None
    system_prompt: str | None = None
    max_tokens: Annotated[int, Field(gt=0)] | None = None
    model_deadline: float = Field(600, gt=0, le=900)
    model_retries: int = Field(2, ge=0, le=10)
    daily_model_calls: int = Field(0, ge=0)

    embedder: Annotated[Literal["granite", "bedrock", "openai"], BeforeValidator(_embedder)] = "granite"
    embedder_model: str | None = None
    embedder_url: Url | None = None
    embedder_api_key: Secret = None
    embedder_dimension: Annotated[int, Field(ge=2, le=16_000)] | None = None

    stack: str | None = None
    table: str | None = None
    queue_url: Url | None = None
    opensearch_url: Url | None = None
    opensearch_auth: Literal["sigv4", "none"] = "sigv4"
    opensearch_index: str = Field("errata", pattern=r"^[a-z][a-z0-9_-]{0,63}$")
    admin_token_secret: str | None = None
    signing_key_secret: str | None = None
    upstream_api_key_secret: str | None = None
    embedder_api_key_secret: str | None = None
    oidc_client_secret_secret: str | None = None

    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "INFO"
    log_questions: bool = False

    @model_validator(mode="before")
    @classmethod
    def _open_on_a_laptop(cls, values: dict[str, Any]) -> dict[str, Any]:
        if values.get("backend", "local") == "local" and is_loopback(values.get("host", "127.0.0.1")):
            return {"moderation": "local", "public_access": True} | values
        return values

    @model_validator(mode="after")
    def _fit_together(self) -> Self:
        if self.auto_delete_threshold > self.flag_threshold:
            raise ValueError("ERRATA_AUTO_DELETE_THRESHOLD must not be above ERRATA_FLAG_THRESHOLD")
        if self.trusted_distance < self.cache_distance:
            raise ValueError("ERRATA_TRUSTED_DISTANCE must not be below ERRATA_CACHE_DISTANCE")
        if self.upstream_url and self.bedrock_model:
            raise ValueError("set ERRATA_UPSTREAM_URL or ERRATA_BEDROCK_MODEL, not both")
        if self.upstream_url:
            self._require("ERRATA_UPSTREAM_URL (--upstream)", "model")
        if self.embedder == "openai":
            self._require("ERRATA_EMBEDDER=openai", "embedder_url", "embedder_model", "embedder_dimension")
        if self.oidc_issuer:
            self._require("ERRATA_OIDC_ISSUER", "oidc_client_id", "oidc_roles")
        if self.backend == "aws":
            self._require("ERRATA_BACKEND=aws", "table", "queue_url", "opensearch_url")
        return self

    @property
    def writes_phrases(self) -> bool:
        return self.memo_phrases and bool(self.upstream_url or self.bedrock_model)

    def _require(self, cause: str, *names: str) -> None:
        if missing := [PREFIX + name.upper() for name in names if not getattr(self, name)]:
            raise ValueError(f"{cause} also needs {', '.join(missing)}")


def load_settings(environment: Mapping[str, str] | None = None, **overrides: Any) -> Settings:
    """Read the environment. An empty variable counts as unset, and so does an override of None."""
    environment = os.environ if environment is None else environment
    values = {name: environment.get(PREFIX + name.upper(), "").strip() or None for name in Settings.model_fields}
    given = {name: value for name, value in [*values.items(), *overrides.items()] if value is not None}
    try:
        return Settings.model_validate(given)
    except ValidationError as error:
        problem = error.errors()[0]
        name = f"{PREFIX}{str(problem['loc'][0]).upper()}: " if problem["loc"] else ""
        raise StartupError(f"Bad setting: {name}{problem['msg'].removeprefix('Value error, ')}.") from None


def connection_settings(url: str | None = None) -> Settings:
    """Only what a client needs, so that a server's settings in the same environment cannot stop it."""
    names = [PREFIX + name for name in ("URL", "API_KEY", "ADMIN_TOKEN", "DATA_DIR")]
    return load_settings({name: os.environ.get(name, "") for name in names}, url=url)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def on_lambda() -> bool:
    return "AWS_LAMBDA_FUNCTION_NAME" in os.environ


def silence_onnxruntime() -> None:
    """onnxruntime reports usage unless this is set before it is imported."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
