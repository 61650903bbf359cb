"""Take the place of ANOLISA's agent-memory, on its store, configuration and variables.

threadkeep-anolisa info
MEMORY_GIT_ENABLED=true threadkeep-anolisa serve
"""

import logging
import os
import re
import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Mapping
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, NoReturn

from threadkeep import __version__
from threadkeep.base.settings import load_settings
from threadkeep.cli import exit_after
from threadkeep.cli.terminal import DONE, note, safe
from threadkeep.compat.anolisa.config import STRATEGIES
from threadkeep.compat.anolisa.layout import AUDIT_LOG, StoreLayout

if TYPE_CHECKING:
    from threadkeep.mcp.server import Guest

_LEVELS = {"off": 100, "error": 40, "warn": 30, "info": 20, "debug": 10, "trace": 10}


def main() -> NoReturn:
    exit_after(_run, sys.argv[1:])


def arrive(at_end: ExitStack, layout: StoreLayout, secret_patterns: tuple[str, ...]) -> "Guest":
    """Open the store and begin a session, which `at_end` ends."""
    from threadkeep.compat.anolisa.mount import Mount
    from threadkeep.compat.anolisa.server import AgentMemory

    return AgentMemory(at_end.enter_context(closing(Mount(layout, secret_patterns))))


def load_layout(env: Mapping[str, str], config_path: str | None = None) -> StoreLayout:
    """Read the configuration, and send warnings to stderr from here on, as far as RUST_LOG allows."""
    chosen = re.findall(rf"(?:^|,|agent_memory=)({'|'.join(_LEVELS)})\b", env.get("RUST_LOG", "").lower())
    log = logging.getLogger("threadkeep.compat.anolisa")
    log.setLevel(_LEVELS[chosen[-1] if chosen else "warn"])
    log.addHandler(_Notes())
    log.propagate = False
    layout = StoreLayout.load(env, config_path)
    for notice in layout.notices():
        log.warning(notice)
    return layout


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        note(f"{record.levelname.lower()}: {record.getMessage()}")


def _run(words: list[str]) -> int:
    parser = ArgumentParser(
        "threadkeep-anolisa", description=__doc__, formatter_class=RawDescriptionHelpFormatter
    )
    parser.add_argument("command", nargs="?", default="serve", choices=_COMMANDS)
    parser.add_argument("-c", "--config", metavar="FILE", help="instead of ~/.anolisa/memory.toml")
    parser.add_argument("--mount-strategy", choices=STRATEGIES, help="accepted, and left to the systemd unit")
    parser.add_argument("-V", "--version", action="version", version=f"threadkeep-anolisa {__version__}")
    options = parser.parse_args(words)
    strategy = {"MEMORY_MOUNT_STRATEGY": options.mount_strategy} if options.mount_strategy else {}
    _COMMANDS[options.command](load_layout(dict(os.environ) | strategy, options.config))
    return DONE


def _serve(layout: StoreLayout) -> None:
    from threadkeep.archive.patterns import current_masker
    from threadkeep.fs.signals import closed_at_exit
    from threadkeep.mcp.server import guest_server
    from threadkeep.mcp.stdio import serve_stdio

    patterns = tuple(current_masker(load_settings(layout.env)).own_patterns) if layout.home else ()
    with closed_at_exit() as at_end:
        serve_stdio(guest_server(arrive(at_end, layout, patterns)))


def _init(layout: StoreLayout) -> None:
    from threadkeep.compat.anolisa.mount import open_repository
    from threadkeep.compat.anolisa.tree import FileTree

    layout.create()
    open_repository(layout, FileTree(layout))
    print(safe(f"Initialized memory mount: {layout.root}\nAudit log: {layout.meta}/{AUDIT_LOG}"))
    print(f"Profile: {layout.config.profile.title()}")


def _info(layout: StoreLayout) -> None:
    layout.create()
    facts = {
        "user_id": layout.user,
        "profile": layout.config.profile.title(),
        "mount strategy": "userland",
        "entered userns": "false",
        "base_dir": layout.base,
        "ns": layout.namespace,
        "mount root": layout.root,
        "meta dir": layout.meta,
        "audit log": f"{layout.meta}/{AUDIT_LOG}",
    }
    for label, value in facts.items():
        print(safe(f"{label:<14} : {value}"))


_COMMANDS = {"serve": _serve, "init": _init, "info": _info}
