"""Use or run a hub: one memory for many machines, and for teams.

threadkeep hub login https://hub.example.com --token TOKEN
threadkeep hub push --project ~/code/shop
threadkeep hub share shop --team backend
"""

from argparse import ArgumentParser, Namespace

from threadkeep.cli import hub_member, hub_operator


def configure(parser: ArgumentParser) -> None:
    """Add the actions. Each sets `act`, and opens a store only if it needs one."""
    actions = parser.add_subparsers(dest="action", metavar="ACTION", required=True)
    hub_member.add_actions(actions)
    hub_operator.add_actions(actions)


def run_alone(options: Namespace) -> int:
    return int(options.act(options))
