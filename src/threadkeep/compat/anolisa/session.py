"""A server's session: one of our runs, under agent-memory's names."""

import errno
import logging

import tomlkit

from threadkeep.base.errors import BadRequest, NotFound
from threadkeep.compat.anolisa.errors import Invalid, Missing, Off, Outside
from threadkeep.compat.anolisa.layout import StoreLayout
from threadkeep.compat.anolisa.wire import is_id, new_id, now
from threadkeep.notes.errors import NoteTooLarge
from threadkeep.notes.scratch.run import Run, RunOptions
from threadkeep.notes.scratch.workspace import Workspace

_LOG_KB = 1024

_log = logging.getLogger(__name__)


def start_run(layout: StoreLayout, secret_patterns: tuple[str, ...]) -> Run:
    config, name = layout.config, layout.env.get("MEMORY_SESSION_ID", "").strip()
    if not is_id(name):
        if name:
            _log.warning(
                "MEMORY_SESSION_ID is ignored: use at most 128 bytes, with no slash, backslash or .."
            )
        name = f"ses_{new_id()}"
    meta = {
        "sid": name,
        "owner_user_id": layout.user,
        "agent_id": layout.agent or "unknown",
        "created_at": now(),
        "mount_ns": layout.namespace,
    }
    settings = layout.settings._replace(
        store=layout.meta,  # Where the log's lasting copy goes.
        session_dir=config.session.base_dir,
        note_limit_mb=(config.max_read_bytes >> 20) + 1,
        reply_limit_kb=_LOG_KB,
        secret_patterns=secret_patterns,
    )
    is_kept = config.session.end_action == "keep"
    return Run(
        settings,
        _log.warning,
        RunOptions(product="anolisa", name=name, is_kept=is_kept, meta=tomlkit.dumps(meta).encode()),
    )


def workspace_of(run: Run) -> Workspace:
    if run.scratch is None:
        raise Off("session log unavailable; check MEMORY_SESSION_DIR / /run/anolisa permissions")
    return run.workspace(None)


def read_scratch(run: Run, path: str, cap: int) -> bytes:
    workspace = workspace_of(run)
    if not path.strip():
        raise Invalid("empty session path")
    try:
        data = workspace.read(path)
    except NotFound as error:
        raise Missing(path) from error
    except NoteTooLarge as error:
        raise _too_large(path, error.size, cap) from error
    except BadRequest as error:
        cause = error.__cause__
        if not isinstance(cause, OSError) or cause.errno in (errno.ELOOP, errno.ENOTDIR):
            raise Outside(path) from error
        if cause.errno == errno.EINVAL:
            raise Invalid(f"scratch path '{path}' is not a file") from error
        raise cause from None
    if len(data) > cap:
        raise _too_large(path, len(data), cap)
    return data


def _too_large(path: str, size: int, cap: int) -> Invalid:
    return Invalid(f"scratch file '{path}' is {size} bytes, exceeds promote limit of {cap} bytes")
