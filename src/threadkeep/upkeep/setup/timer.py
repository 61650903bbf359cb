"""A timer that keeps archiving while no agent runs. Its files are written, and the user starts it."""

import plistlib
import shlex

from threadkeep.agents.setup.plan import Context, Own, SetupPlan
from threadkeep.fs.system import IS_MACOS

_MINUTES = 30
_UNIT, _LABEL = "threadkeep-sync", "threadkeep.sync"

_SERVICE = """[Unit]
Description=Archive the sessions of AI agents

[Service]
Type=oneshot
ExecStart=/bin/sh -c "{command}"
# 3 means done, with gaps that `threadkeep doctor` names.
SuccessExitStatus=3
Nice=10
"""
_TIMER = f"""[Unit]
Description=Archive the sessions of AI agents every {_MINUTES} minutes

[Timer]
OnCalendar=*:0/{_MINUTES}
Persistent=true

[Install]
WantedBy=timers.target
"""
_SYSTEMD_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "%": "%%", "$": "$$", "\n": "\\n"})


def plan(context: Context) -> SetupPlan:
    return _launchd(context) if IS_MACOS else _systemd(context)


def _systemd(context: Context) -> SetupPlan:
    unit = f"{context.folder('XDG_CONFIG_HOME', '.config')}/systemd/user/{_UNIT}"
    # Through a shell, because systemd refuses a program whose path has a quote.
    service = _SERVICE.format(command=context.launch.shell("sync").translate(_SYSTEMD_ESCAPES))
    return SetupPlan(
        [Own(f"{unit}.service", service), Own(f"{unit}.timer", _TIMER)],
        [f"Start it: systemctl --user daemon-reload && systemctl --user enable --now {_UNIT}.timer"],
        (f"Stop it: systemctl --user stop {_UNIT}.timer; systemctl --user disable {_UNIT}.timer",),
    )


def _launchd(context: Context) -> SetupPlan:
    path = f"{context.settings.home}/Library/LaunchAgents/{_LABEL}.plist"
    job = {
        "Label": _LABEL,
        "ProgramArguments": [*context.launch.command, "sync"],
        "EnvironmentVariables": context.launch.env,
        "StartInterval": _MINUTES * 60,
        "RunAtLoad": True,
        "ProcessType": "Background",
    }
    return SetupPlan(
        [Own(path, plistlib.dumps(job).decode())],
        [f"Start it: launchctl bootstrap gui/$(id -u) {shlex.quote(path)}"],
        (f"Stop it: launchctl bootout gui/$(id -u)/{_LABEL}",),
    )
