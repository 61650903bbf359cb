"""A server fails while machines push. Nothing that was acknowledged is lost, and search recovers."""

import threading
from contextlib import contextmanager, suppress
from http.client import HTTPException
from itertools import count

import msgspec
from helpers import eventually
from hub_fixtures import User, new_database, own_server, running, using
from hub_history import session
from hub_servers import Postgres, free_ports

from threadkeep.remote import wire

MESSAGES = 20


@contextmanager
def pushing(*users):
    """Each pushes one new session after another, and never repeats one. Yields those acknowledged."""
    acknowledged, numbers, is_over = [], count(), threading.Event()

    def keep_pushing(user):
        while not is_over.wait(0.02):
            name = f"s{next(numbers)}x"
            batch = wire.Batch(
                "m", [session(name, f"marker {name}", *map("filler {}".format, range(MESSAGES - 1)))]
            )
            with suppress(OSError, HTTPException):
                if user.send("POST", "/api/v1/push", msgspec.json.encode(batch)).status == 200:
                    acknowledged.append(name)

    threads = [threading.Thread(target=keep_pushing, args=[user]) for user in users]
    for thread in threads:
        thread.start()
    try:
        yield acknowledged
    finally:
        is_over.set()
        for thread in threads:
            thread.join()


def more(acknowledged):
    before = len(acknowledged)
    eventually(lambda: len(acknowledged) > before + 8, 180)


def assert_all_kept_and_found(user, acknowledged):
    def is_found(name):
        reply = user.get("/api/v1/search", q=f'"marker {name}"')
        return reply.status == 200 and [hit["session"] for hit in reply.json["hits"]] == [name]

    held = user.api("GET", "held")["sessions"]
    assert set(held.values()) == {MESSAGES} and {f"claude-code:{name}" for name in acknowledged} <= set(held)
    for name in held:
        eventually(lambda name=name: is_found(name.partition(":")[2]), 180)


def test_killing_the_only_hub_process(start_hub):
    hub = start_hub()
    ada = hub.add_user("ada")
    with pushing(ada, ada, ada) as acknowledged:
        for _ in range(2):
            more(acknowledged)
            hub.stop(kill=True)
            hub.start()
        more(acknowledged)
    assert_all_kept_and_found(ada, acknowledged)


def test_a_crash_of_postgresql(tmp_path):
    with own_server(Postgres) as postgres, running(tmp_path, new_database(postgres)) as hub:
        ada = hub.add_user("ada")
        with pushing(ada, ada, ada) as acknowledged:
            more(acknowledged)
            postgres.stop()
            assert hub.health() == "down" and ada.get("/api/v1/search", q="marker").status == 503
            postgres.start()
            more(acknowledged)
        assert_all_kept_and_found(ada, acknowledged)
        eventually(lambda: hub.health() == "ok")


def test_losing_one_of_two_hub_processes_and_one_of_two_opensearch_nodes(start_hub, opensearch):
    with using(opensearch, alone=True) as urls:
        first = start_hub(THREADKEEP_HUB_OPENSEARCH_URLS=urls)
        second = start_hub(first.database_url, THREADKEEP_HUB_OPENSEARCH_URLS=urls)
        ada = second.add_user("ada")
        opensearch.urls()  # Until the new index has its replicas.
        try:
            with pushing(ada, User(first, ada.token)) as acknowledged:
                more(acknowledged)
                opensearch.stop(1)
                more(acknowledged)
                first.stop(kill=True)
                more(acknowledged)
            assert_all_kept_and_found(ada, acknowledged)
        finally:
            opensearch.stop(1)
            opensearch.start(1)
            opensearch.urls()
        assert_all_kept_and_found(ada, acknowledged)


def test_without_its_search_engine_a_hub_takes_pushes_and_says_that_it_cannot_search(start_hub):
    hub = start_hub(THREADKEEP_HUB_OPENSEARCH_URLS=f"http://127.0.0.1:{free_ports(1)[0]}")
    ada = hub.add_user("ada")
    with pushing(ada) as acknowledged:
        more(acknowledged)
    assert hub.health() == "degraded" and ada.get("/api/v1/search", q="marker").status == 503
    hub.stop()
    assert_all_kept_and_found(User(start_hub(hub.database_url), ada.token), acknowledged)
