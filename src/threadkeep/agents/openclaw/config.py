"""OpenClaw's configuration, as far as it says where sessions are. It is never archived."""

import os
import re
from collections.abc import Mapping

from threadkeep.base.errors import BadRequest, Unreadable
from threadkeep.base.model import Json
from threadkeep.formats.keys import DEFAULT_AGENT, agent_id
from threadkeep.formats.values import mapping, string
from threadkeep.fs.encoding import decode
from threadkeep.fs.paths import expand
from threadkeep.tuples import NamedTuple

_INCLUDE_DEPTH = 10
_FILE_NAMES = ("openclaw.json", "clawdbot.json")


class AgentStore(NamedTuple):
    """An agent's index of sessions, by the JSON path that both eras configure."""

    agent: str
    path: str


class Config(NamedTuple):
    home: str
    state: str
    template: str | None = None
    agents: tuple[str, ...] = (DEFAULT_AGENT,)
    acp_agents: tuple[str, ...] = ()
    default_agent: str = DEFAULT_AGENT

    def store(self, agent: str, template: str | None = None) -> AgentStore:
        pattern = template or self.template or f"{self.state}/agents/{{agentId}}/sessions/sessions.json"
        return AgentStore(agent, expand(pattern.replace("{agentId}", agent), self.home))

    def all_stores(self) -> list[AgentStore]:
        """Every configured agent's store. Agents that share one each appear, the first first."""
        return [self.store(agent) for agent in dict.fromkeys((*self.agents, *self.acp_agents))]

    def select(self, agent: str | None, all_agents: bool, store: str | None) -> list[AgentStore]:
        """The stores that `openclaw sessions` lists for the same three flags."""
        if agent is not None and all_agents:
            raise BadRequest("--agent and --all-agents cannot be used together", "Give one of them")
        if store is not None and (agent is not None or all_agents):
            raise BadRequest("--store cannot be combined with --agent or --all-agents", "Give one of them")
        if any(value is not None and not value.strip() for value in (agent, store)):
            raise BadRequest("--agent and --store cannot be blank", "Give a value, or leave the option out")
        if all_agents:
            return self.all_stores()
        if agent is None:
            return [self.store(self.default_agent, store)]
        if agent_id(agent) not in self.agents:
            raise BadRequest(
                f'Unknown agent id "{agent}"', f"OpenClaw is configured with: {', '.join(self.agents)}"
            )
        return [self.store(agent_id(agent))]


def claw_home(env: Mapping[str, str], home: str) -> str:
    """What `~` means to OpenClaw."""
    chosen = env.get("OPENCLAW_HOME", "").strip()
    return expand(chosen, home) if chosen else home


def active_state(env: Mapping[str, str], home: str) -> str:
    home = claw_home(env, home)
    if chosen := env.get("OPENCLAW_STATE_DIR", "").strip():
        return expand(chosen, home)
    current, former = f"{home}/.openclaw", f"{home}/.clawdbot"
    return former if os.path.isdir(former) and not os.path.isdir(current) else current


def config_path(state: str, env: Mapping[str, str], home: str) -> str | None:
    chosen = env.get("OPENCLAW_CONFIG_PATH", "").strip()
    if chosen and state == active_state(env, home):
        return expand(chosen, claw_home(env, home))
    return next((path for name in _FILE_NAMES if os.path.exists(path := f"{state}/{name}")), None)


def load_config(state: str, env: Mapping[str, str], home: str) -> Config:
    """Read the configuration of one state folder. Raises `Unreadable`."""
    path, home = config_path(state, env, home), claw_home(env, home)
    if path is None or not os.path.exists(path):
        return Config(home, state)
    document = mapping(_load(path, home, 0))
    section, acp = mapping(document.get("agents")), mapping(document.get("acp"))
    entries = [{**mapping(entry), "id": name} for name, entry in mapping(section.get("entries")).items()]
    entries += [entry for entry in _list(section.get("list")) if string(mapping(entry).get("id"))]

    def named(value: Json) -> str:
        return agent_id(_substitute(value, env))

    agents = tuple(dict.fromkeys(named(entry["id"]) for entry in entries)) or (DEFAULT_AGENT,)
    marked = (entry["id"] for entry in entries if entry.get("default"))
    system = string(mapping(mapping(section.get("defaults")).get("systemAgent")).get("agentId"))
    runtimes = [mapping(mapping(entry.get("runtime")).get("acp")).get("agent") for entry in entries]
    others = (acp.get("defaultAgent"), *_list(acp.get("allowedAgents")), *runtimes)
    template = string(mapping(document.get("session")).get("store"))
    return Config(
        home,
        state,
        _substitute(template, env) if template else None,
        agents,
        tuple(named(other) for other in others if string(other) and other != "*"),
        named(system or next(marked, agents[0])),
    )


def _list(value: Json) -> list[Json]:
    return value if isinstance(value, list) else []


def _substitute(text: str, env: Mapping[str, str]) -> str:
    def value(match: re.Match[str]) -> str:
        if match[1] not in env:
            raise Unreadable(f"uses the variable {match[1]}, which is not set", "Set it for threadkeep too")
        return env[match[1]]

    return re.sub(r"\$\{([A-Z_][A-Z0-9_]*)\}", value, text) if "${" in text else text


def _load(path: str, home: str, depth: int) -> Json:
    import pyjson5

    if depth > _INCLUDE_DEPTH:
        raise Unreadable("has $include files that include each other", "Break the circle")
    try:
        if not os.path.isfile(path):
            raise Unreadable(f"needs {path}, which is not a file", "Restore that file")
        with open(path, "rb") as file:
            text = decode(file.read())
        document = pyjson5.decode(text) if text.strip() else {}
    except OSError as error:
        raise Unreadable(f"cannot be read ({error.strerror})", "Make it readable") from error
    except pyjson5.Json5Exception as error:
        # The library's own text quotes the document, which may hold secrets.
        raise Unreadable(f"is not valid JSON5 ({error.message})", "Run `openclaw doctor`") from None
    return _with_includes(document, os.path.dirname(path), home, depth)


def _with_includes(value: Json, folder: str, home: str, depth: int) -> Json:
    if isinstance(value, list):
        return [_with_includes(item, folder, home, depth) for item in value]
    if not isinstance(value, dict):
        return value
    own = {name: _with_includes(item, folder, home, depth) for name, item in value.items()}
    names = own.pop("$include", [])
    merged: Json = {}
    for name in map(str, names if isinstance(names, list) else [names]):
        included = expand(name if name.startswith("~") else os.path.join(folder, name), home)
        merged = _merge(merged, _load(included, home, depth + 1))
    return _merge(merged, own) if own else merged


def _merge(base: Json, over: Json) -> Json:
    if isinstance(base, list) and isinstance(over, list):
        return base + over
    if isinstance(base, dict) and isinstance(over, dict):
        return base | {name: _merge(base.get(name), item) for name, item in over.items()}
    return over
