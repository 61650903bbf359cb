"""Passwords on command lines, where only the program gives a short flag its meaning."""

from threadkeep.base.masking.rule import Rule, pattern_rule
from threadkeep.base.masking.values import is_literal

# Arguments up to the end of the command, over continued lines.
_ARGUMENTS = r"(?:(?:[^\n|;&]|\\\r?\n)*?[ \t])??"
_BARE = r"""[^\s"'`\\;|&<>()-][^\s"'`\\;|<>()]*"""
_VALUE = rf"""(?:\\?"([^"\n\\]+)\\?"|'([^'\n]+)'|({_BARE}))"""
_AFTER_USER = rf"""(?:\\?"[^"\n:%]*[:%]([^"\n\\]+)\\?"|'[^'\n:%]*[:%]([^'\n]+)'|[^\s"':%]*[:%]{_VALUE})"""

# The programs, and what follows among their arguments.
_FLAGS = (
    ("curl|https?|xh", rf"(?:-[a-zA-Z]*[uU] ?|--(?:proxy-)?user[ =]|-a |--auth[ =]){_AFTER_USER}"),
    ("smbclient|rpcclient", rf"(?:-U ?|--user[ =]){_AFTER_USER}"),
    ("mysql[a-z]*|mariadb(?:-[a-z]+)?|7z[az]?|rar|unrar", f"-p{_VALUE}"),
    (
        "(?:docker|podman|buildah|skopeo|oras|registry|az|oc|cf) login"
        "|mongo(?:sh|dump|restore|export|import)?|cqlsh|twine upload",
        f"-p[ =]?{_VALUE}",
    ),
    ("(?:redis|valkey)-cli", f"(?:-a|AUTH) {_VALUE}"),
    ("sqlcmd|bcp|zip|unzip|ipmitool|mosquitto_[ps]ub", f"-P ?{_VALUE}"),
    ("ldap(?:search|add|modify|delete|whoami|passwd)|security add-[a-z]+-password", f"-w {_VALUE}"),
    ("openssl", f"(?:-k |-pass[a-z]* pass:){_VALUE}"),
    ("ssh-keygen", f"-[NP] {_VALUE}"),
    ("secret set", f"(?:--body|-b|--value)[ =]{_VALUE}"),
)
# The trigger, and all that comes before the password.
_LEADS = (
    ("sshpass ", r"sshpass (?:-\w )*-p ?"),
    ("htpasswd ", r"htpasswd (?:-\w+ )*-[a-mo-zA-Z]*b[a-mo-zA-Z]* (?:-\w+ )*\S+ \S+ "),
    ("requirepass |masterauth ", r"(?m:^|--|\x92|\t)(?:requirepass|masterauth) "),
    ("--pass", r"\w [^\n]*?--pass(?:word|phrase) "),
)


def _flag_rule(programs: str, flag: str) -> Rule:
    return pattern_rule(
        "password", f"(?:{programs}) ", rf"(?:\b|\\n)(?:{programs}) {_ARGUMENTS}{flag}", is_literal
    )


RULES = (
    *(_flag_rule(programs, flag) for programs, flag in _FLAGS),
    *(pattern_rule("password", trigger, lead + _VALUE, is_literal) for trigger, lead in _LEADS),
    pattern_rule(
        "password",
        "sudo -S|--password-stdin|--with-token",
        rf"(?:echo|printf) (?:-n )?{_VALUE} ?\| ?(?:sudo -S|[^\n|]*(?:--password-stdin|--with-token))",
        is_literal,
    ),
    pattern_rule("password", "chpasswd", rf"echo {_AFTER_USER} ?\| ?(?:sudo )?chpasswd", is_literal),
)
