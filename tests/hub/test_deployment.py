"""A hub as a team deploys it: on a managed service's PostgreSQL, and behind a proxy that ends TLS."""

import json
import os
import re
import secrets
import shutil
import ssl
import subprocess
from contextlib import closing
from http.client import HTTPSConnection
from pathlib import Path

import psycopg
import pytest
from agents import Claude
from helpers import eventually
from hub_fixtures import Hub, User, new_database
from hub_history import push, session, texts
from hub_members import Member
from hub_servers import free_ports

from threadkeep.api.store import Store
from threadkeep.hub.store.database import Database
from threadkeep.remote.hub.link import Link
from threadkeep.remote.hub.push import Pusher
from threadkeep.remote.projects import ChoiceRequest

MANUAL = Path(__file__).parents[2] / "docs/hub-server.md"
MANAGED = "CREATEROLE CREATEDB BYPASSRLS"
FORM = {"Content-Type": "application/x-www-form-urlencoded"}
TRAEFIK = os.environ.get("TRAEFIK") or shutil.which("traefik")


def new_role(postgres, attributes):
    name = f"owner_{secrets.token_hex(4)}"
    with psycopg.connect(postgres.url(), autocommit=True) as db:
        db.execute(f"CREATE ROLE {name} LOGIN {attributes}")
    return name


def test_a_managed_services_role_is_bound_by_the_policies_and_can_back_up(postgres, start_hub, tmp_path):
    hub = start_hub(new_database(postgres, new_role(postgres, MANAGED)))
    ada, _ = hub.add_user("ada"), hub.add_user("bob")
    push(ada, session("s", "the quokka plan"))
    with closing(Database(hub.database_url)) as database:
        for person, messages in ((1, 1), (2, 0)):
            with database.as_person(person, "", conversations=True) as db:
                assert db.execute("SELECT count(*) FROM messages").fetchone() == (messages,)

    # The manual's own commands, into a database of another such role on the same server.
    restored = new_database(postgres, new_role(postgres, MANAGED))
    commands = re.search(r"## Backup.*?```sh\n(.*?)```", MANUAL.read_text(), re.S)[1]
    urls = {"THREADKEEP_HUB_DATABASE_URL": hub.database_url, "NEW_DATABASE_URL": restored}
    env = urls | {"PATH": str(postgres.programs())}
    done = subprocess.run(["/bin/sh", "-ec", commands], env=env, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    ada = User(start_hub(restored), ada.token)
    assert texts(ada, "s") == ["the quokka plan"]
    eventually(lambda: "quokka" in ada.get("/api/v1/search", q="plan").text)
    neighbour = f"{restored.rpartition('/')[0]}/{hub.database_url.rpartition('/')[2]}"
    with psycopg.connect(neighbour) as db, pytest.raises(psycopg.errors.InsufficientPrivilege):
        db.execute("SELECT FROM threadkeep.messages")


def test_a_role_that_could_only_pass_the_policies_is_refused(postgres, tmp_path):
    hub = Hub(tmp_path, new_database(postgres, new_role(postgres, "BYPASSRLS")))
    assert "CREATEROLE" in hub.cli("hub", "users", status=1).stderr


@pytest.fixture
def proxy(hub, tmp_path):
    """Traefik's port before the hub, and its certificate."""
    if not TRAEFIK:
        pytest.skip("Traefik is not installed")
    certificate, key, routes = (str(tmp_path / name) for name in ("hub.pem", "key.pem", "routes.yml"))
    making = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=hub -addext"
    words = [*making.split(), "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run(words, check=True, capture_output=True)
    http = {
        "routers": {"hub": {"rule": "PathPrefix(`/`)", "service": "hub", "tls": {}}},
        "services": {"hub": {"loadBalancer": {"servers": [{"url": hub.url}]}}},
    }
    tls = {"stores": {"default": {"defaultCertificate": {"certFile": certificate, "keyFile": key}}}}
    Path(routes).write_text(json.dumps({"http": http, "tls": tls}))
    (port,) = free_ports(1)
    options = [f"--entryPoints.tls.address=127.0.0.1:{port}", f"--providers.file.filename={routes}"]
    offline = ["--global.checkNewVersion=false", "--global.sendAnonymousUsage=false"]
    with subprocess.Popen(
        [TRAEFIK, *options, *offline], env={"HOME": str(tmp_path)}, cwd=tmp_path
    ) as process:
        try:
            eventually(lambda: is_up(port, certificate))
            yield port, certificate
        finally:
            process.kill()


def ask(port, certificate, method, path, body=None, **headers):
    trust = ssl.create_default_context(cafile=certificate)
    with closing(HTTPSConnection("127.0.0.1", port, context=trust, timeout=60)) as connection:
        connection.request(method, path, body, headers)
        with connection.getresponse() as reply:
            return reply.status, reply.headers


def is_up(port, certificate):
    try:
        return ask(port, certificate, "GET", "/healthz")[0] == 200
    except OSError:
        return False


def test_members_and_browsers_work_through_a_tls_proxy(proxy, add_user, tmp_path):
    url, ada, bob = f"https://127.0.0.1:{proxy[0]}", add_user("ada", "core"), add_user("bob", "core")
    laptop = Member(tmp_path, "laptop", ada, url, SSL_CERT_FILE=proxy[1])
    desk = Member(tmp_path, "desk", bob, url, SSL_CERT_FILE=proxy[1])
    Claude(laptop.home, cwd=laptop.shop).user("the quokka plan")
    laptop.push_shop()
    laptop.cli("hub", "share", "shop")
    (hit,) = desk.cli.json("search", "quokka")["hits"]
    assert (hit["author"], hit["machine"]) == (ada.name, "laptop")
    assert "the quokka plan" in desk.cli("show", hit["ref"]).stdout

    status, headers = ask(*proxy, "POST", "/sign-in", f"token={bob.token}", Origin=url, **FORM)
    assert (status, headers["Location"]) == (303, "/") and "Secure" in headers["Set-Cookie"]
    signed_in = {"Cookie": headers["Set-Cookie"].partition(";")[0], "Origin": url}
    assert ask(*proxy, "POST", "/note/edit", "body=By+Bob", **signed_in, **FORM)[0] == 303


def test_a_machine_keeps_its_name_when_its_host_gets_another(hub, add_user, tmp_path, monkeypatch):
    laptop = Member(tmp_path, "laptop", ada := add_user("ada"), hub.url, THREADKEEP_MACHINE_NAME="")
    Claude(laptop.home, cwd=laptop.shop).user("the quokka plan")
    host = os.uname()
    monkeypatch.setattr(os, "uname", lambda: os.uname_result((host[0], "dhcp-17.cafe", *host[2:])))
    with Store.open(env=laptop.env) as store:
        store.sync()
        Pusher(Link.of(store.replica), lambda *_: None).push(ChoiceRequest(everything=True))
    assert [hit["machine"] for hit in ada.search("quokka")["hits"]] == [host.nodename.partition(".")[0]]
