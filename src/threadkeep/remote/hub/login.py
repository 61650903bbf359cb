"""Which hub this store is signed in to, and the token, in a file that only its user can read."""

import json
import os
import re
from contextlib import suppress
from urllib.parse import urlsplit

from threadkeep.base.errors import BadRequest, StoreError
from threadkeep.base.settings import HUB_LOGIN, is_web_address
from threadkeep.fs.durable import flush, opened_folder, write_file
from threadkeep.fs.private import open_regular
from threadkeep.remote import wire
from threadkeep.tuples import NamedTuple

SIGN_IN = "Run `threadkeep hub login URL --token TOKEN`"


class Login(NamedTuple):
    url: str
    user: str
    token: str

    def __repr__(self) -> str:
        return f"<Login of {self.user} at {self.url}>"


def checked(url: str, token: str) -> Login:
    """A login from what a person typed. No error repeats either part, as they may have been swapped."""
    url, token = url.strip(), token.strip("\ufeff \t\r\n")
    if not is_web_address(url) or not re.fullmatch(r"[!-~]+", url) or re.search("[@?#]", url):
        raise BadRequest("That is not a hub's address", "Write it like https://hub.example.com")
    if not re.fullmatch(r"[!-~]+", token):
        raise BadRequest("That is not a token", "Give the one line that `hub add-user` printed")
    parts = urlsplit(url)
    path = parts.path.rstrip("/").removesuffix(wire.PREFIX)
    return Login(f"{parts.scheme}://{parts.netloc.lower()}{path}", "", token)


def load(store: str) -> Login:
    try:
        with open_regular(path := os.path.join(store, HUB_LOGIN)) as file:
            fields = json.load(file)
        return checked(fields["url"], fields["token"])._replace(user=str(fields["user"]))
    except FileNotFoundError:
        raise BadRequest("This machine is not signed in to a hub", SIGN_IN) from None
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        raise StoreError(f"The hub's login in {path} cannot be read", SIGN_IN) from None


def save(store: str, login: Login) -> None:
    with opened_folder(store) as folder:
        write_file(folder, HUB_LOGIN, [json.dumps(login._asdict()).encode()])


def remove(store: str) -> None:
    with opened_folder(store) as folder, suppress(FileNotFoundError):
        os.unlink(HUB_LOGIN, dir_fd=folder)
        flush(folder)
