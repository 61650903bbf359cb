"""The agents that threadkeep reads. To add one, write its module and list it here."""

from threadkeep.clients import claude_code, codex, gemini_cli, hermes, openclaw, opencode, pi, prime_agent
from threadkeep.clients.base import Agent, Client
from threadkeep.clients.imports import plain, web

_ALL = (
    claude_code.ClaudeCode(),
    codex.Codex(),
    gemini_cli.GeminiCli(),
    opencode.OpenCode(),
    openclaw.OpenClaw(),
    prime_agent.PrimeAgent(),
    pi.Pi(),
    hermes.Hermes(),
    web.ChatGpt(),
    web.ClaudeWeb(),
    plain.Plain(),
)

CLIENTS: dict[str, Client] = {client.name: client for client in _ALL}
AGENTS: dict[str, Agent] = {client.name: client for client in _ALL if isinstance(client, Agent)}
