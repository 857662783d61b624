"""Answers the calls of rts-host(7) with the bot's functions.

A tool's input comes from a stranger. The request that each function gets is the caller's own, so
nothing in the sandbox can forge its channel or its speaker.
"""

import logging
from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias, TypeVar

from .messages import Json, Request

log = logging.getLogger("rts")
_NO_FUNCTION = object()

T = TypeVar("T")
MaybeAwaitable: TypeAlias = Awaitable[T] | T
KeyHook = Callable[[Request], MaybeAwaitable[str | None]]


@dataclass(frozen=True)
class Refusal:
    """What a tool returns to refuse, in words that the model is shown."""

    text: str


@dataclass(frozen=True, kw_only=True)
class Hooks:
    """The functions behind the secrets and tools that the config marks `"host": true`."""

    api_key: KeyHook | None = None
    """Asked before each model call. Without a key the call fails, and no other key is tried."""
    fallback_keys: Mapping[str, KeyHook] = field(default_factory=dict)
    """By the fallback's model. A fallback is never given the key from `api_key`."""
    mcp_keys: Mapping[str, KeyHook] = field(default_factory=dict)
    """By the server's name, or by "NAME.VARIABLE" for a secret of its `env`."""
    proxy_auth: Callable[[Request, Json], MaybeAwaitable[str | None]] | None = None
    """Returns "user:password". It also gets the call, which may name a `server` or a `model`."""
    tools: Mapping[str, Callable[[Request, Json], MaybeAwaitable[str | Refusal]]] = field(
        default_factory=dict
    )
    """By the tool's name. Nothing has checked the input against the tool's parameters."""
    approve: Callable[[Request, str, Json], MaybeAwaitable[bool]] | None = None
    """Gets the name and the input of a shell command or a file tool. Only True lets it run."""
    screen: Callable[[Request, str, str], MaybeAwaitable[bool]] | None = None
    """Gets the stage, which is "request" or "reply", and its text. Only True lets it pass."""
    on_event: Callable[[Request, Json], MaybeAwaitable[object]] | None = None
    """Hears of progress, such as {"event": "tool", "name": ...}. Ignore unknown events."""


def ask(hooks: Hooks, request: Request, call: Json) -> object:
    """Calls the function for a call or an event. What it returns may still have to be awaited."""
    match call:
        case {"event": _}:
            return hooks.on_event(request, call) if hooks.on_event else None
        case {"call": "apiKey"} if hooks.api_key:
            return hooks.api_key(request)
        case {"call": "fallbackKey", "model": model} if model in hooks.fallback_keys:
            return hooks.fallback_keys[model](request)
        case {"call": "mcpKey", "server": server}:
            key = f"{server}.{call['variable']}" if "variable" in call else server
            if key in hooks.mcp_keys:
                return hooks.mcp_keys[key](request)
        case {"call": "proxyAuth"} if hooks.proxy_auth:
            return hooks.proxy_auth(request, call)
        case {"call": "tool", "name": name} if name in hooks.tools:
            return hooks.tools[name](request, call["input"])
        case {"call": "approve"} if hooks.approve:
            return hooks.approve(request, call["name"], call["input"])
        case {"call": "screen"} if hooks.screen:
            return hooks.screen(request, call["stage"], call["text"])
    return _NO_FUNCTION


def answer(call: Json, outcome: object) -> Json | None:
    """Returns the line that answers a call, given what its function returned or raised."""
    kind = call.get("call", "event")
    if isinstance(outcome, Exception):
        # What a secret's function raises may quote the secret.
        is_secret = kind not in ("tool", "approve", "screen", "event")
        problem = f"it raised {type(outcome).__name__ if is_secret else repr(outcome)}"
    elif kind == "event":
        return None
    elif outcome is _NO_FUNCTION:
        problem = "the hooks have no function for it"
    elif kind == "approve":
        return {"id": call["id"], "value": outcome is True}
    elif kind == "screen":
        return {"id": call["id"], "value": {"allow": outcome is True}}
    elif isinstance(outcome, str):
        return {"id": call["id"], "value": outcome}
    elif kind == "tool" and isinstance(outcome, Refusal):
        return {"id": call["id"], "refusal": outcome.text}
    else:
        problem = f"it returned {type(outcome).__name__}, not str"
    subject = call.get("name") or call.get("server") or call.get("model")
    log.warning("%s failed: %s", f"{kind} {subject}" if subject else kind, problem)
    return None if kind == "event" else {"id": call["id"], "error": "failed"}


def report_draft(outcome: object) -> None:
    """A draft that could not be shown is no reason to lose the reply, so it is only logged."""
    if isinstance(outcome, Exception):
        log.warning("on_reply failed: it raised %r", outcome)
