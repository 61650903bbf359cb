"""Print the script that lets a shell complete commands and flags.

  threadkeep completion bash > ~/.local/share/bash-completion/completions/threadkeep
  threadkeep completion zsh > "${fpath[1]}/_threadkeep"
  threadkeep completion fish > ~/.config/fish/completions/threadkeep.fish

Save it again after an upgrade.
"""

from argparse import ArgumentParser, Namespace, _SubParsersAction

from threadkeep.agents import AGENTS
from threadkeep.cli.parsers import command_names, configured, summary_of
from threadkeep.cli.terminal import DONE


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"))


def run_alone(options: Namespace) -> int:
    import shtab

    program = ArgumentParser("threadkeep")
    commands = program.add_subparsers(dest="command")
    for name in command_names():
        _add_values(configured(commands.add_parser(name, help=summary_of(name)), name))
    script = shtab.complete(program, options.shell)
    # Its script for zsh can be autoloaded or evaluated. People also source it.
    print(script.replace("$zsh_eval_context[-1] == eval", "$zsh_eval_context[-1] == (eval|file)"))
    return DONE


def _add_values(parser: ArgumentParser) -> None:
    """Say what each argument may be, going by the word that stands for it in the help."""
    import shtab

    from threadkeep.search.filters import FILTERS

    choices = {f"--{each.name}": list(each.choices) for each in FILTERS if each.choices}
    choices |= {"CLIENT": list(AGENTS), "COMMAND": command_names()}
    choices["--in"] = [name for name, spec in AGENTS.items() if spec.start]
    for action in parser._actions:
        word = str(action.metavar)
        if isinstance(action, _SubParsersAction):
            for within in action.choices.values():
                _add_values(within)
        elif word.startswith(("DIR", "FOLDER", "FILE", "PATH")):
            vars(action)["complete"] = shtab.FILE if word.startswith(("FILE", "PATH")) else shtab.DIRECTORY
        elif not action.choices:
            action.choices = next(filter(None, map(choices.get, (*action.option_strings, word))), None)
