"""The Python API, as the author of an agent uses it."""

import asyncio
import inspect
import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta

import jsonschema
import pytest
from agents import Claude

import threadkeep
from threadkeep import AsyncMemory, NameTaken, ThreadkeepError

WRONG = (None, 7, -1, 1.5, b"x", ["a"], {"a": 1}, object(), "a\0b", "\ud83d", "", 10**30)


def test_a_session_is_got_or_created_even_in_a_race(memory):
    with ThreadPoolExecutor(4) as pool:
        ids = set(pool.map(lambda _: memory.create_session("bot", exist_ok=True).id, range(8)))
    bot = memory.open_session("bot")
    assert ids == {bot.id} and bot.spawn("aide", exist_ok=True).id == bot.spawn("aide", exist_ok=True).id
    with pytest.raises(NameTaken):
        memory.create_session("bot")


def test_handles_sessions_and_hits_name_their_session(memory):
    bot, other = memory.create_session("bot"), memory.create_session("other")
    bot.append("user", "the order is lost")
    other.append("user", "another order")
    (hit,) = memory.search("order", session=bot, since=timedelta(days=1))
    session = memory.show(bot).session
    for name in (bot, hit, session):
        assert "the order is lost" in memory.handoff(name) and "the order is lost" in memory.export(name)
        assert len(memory.search("order", session=name)) == len(memory.family(name)) == 1
        assert memory.open_session(name).id == bot.id
    assert len(memory.search("order", family=[session, other])) == 2
    assert memory.search("order", until=timedelta(hours=1)) == []
    assert [one.id for one in memory.forget(bot).sessions] == [bot.id]


def test_tools_for_a_home_made_agent(home, memory):
    (shop := home / "shop").mkdir()
    Claude(home, cwd=shop).user("why did we drop redis?").assistant("It lost the carts.")
    Claude(home, cwd="/work/blog").user("redis for the blog")
    tools = memory.tools(shop, memory.create_session("bot", cwd=shop))
    recall = tools.schemas()[0]["function"]
    assert recall["name"] == "memory_recall" and tools.schemas("responses")[0]["name"] == recall["name"]
    assert tools.schemas("anthropic")[0].keys() == {"name", "description", "input_schema"}
    jsonschema.validate(arguments := {"query": "redis"}, recall["parameters"])
    reply = tools.call("memory_recall", json.dumps(arguments))
    assert "drop redis" in reply and "for the blog" not in reply
    tools.call("memory_remember", {"content": "Carts live in Postgres."})
    assert [note.body.strip() for note in memory.notes.all()] == ["Carts live in Postgres."]
    for name, arguments in (("memory_recall", "{oops"), ("memory_recall", {}), ("rm", {})):
        assert tools.call(name, arguments).startswith("Error: ")


def test_the_async_face_does_it_all_and_blocks_no_loop(env):
    async def main():
        async with await AsyncMemory.open(env=env) as memory:
            bot = await memory.create_session("bot", exist_ok=True)
            await asyncio.gather(*(bot.append("user", f"order {number}") for number in range(5)))
            await (await bot.spawn("aide")).send(bot, "done")
            await memory.notes.add("An order needs a cart.")
            searching = asyncio.create_task(memory.search("order", session=bot))
            await asyncio.sleep(0)
            assert not searching.done() and len(await searching) > 0
            assert [mail.text for mail in await bot.inbox()] == ["done"]
            assert "needs a cart" in await (await memory.tools()).call("memory_recall", {"query": "cart"})

    asyncio.run(main())
    for name in ("Memory", "SessionHandle", "Notebook", "Toolbox"):
        public = {one for one in dir(getattr(threadkeep, name)) if not one.startswith("_")}
        assert public <= set(dir(getattr(threadkeep, f"Async{name}")))


def test_a_wrong_argument_raises_only_our_errors(tmp_path, monkeypatch, memory):
    monkeypatch.chdir(tmp_path)
    bot = memory.create_session("bot")
    bot.append("user", "hello")
    note = memory.notes.add("A note", "Title")
    sound = {"session": bot.id, "name": bot.id, "role": "user", "path": note.path, "version": note.version}
    sound |= {"messages": [], "data": b"x"}
    strays = []
    for owner in (memory, memory.notes, bot):
        for name, method in inspect.getmembers(owner, inspect.ismethod):
            if name.startswith("_") or name in ("open", "delete"):
                continue
            given = [
                one for one in inspect.signature(method).parameters.values() if one.kind != one.VAR_KEYWORD
            ]
            needed = {one.name: sound.get(one.name, "text") for one in given if one.default is one.empty}
            needed |= {"dry_run": True} if name == "forget" else {}
            for changed in ({one.name: value} for one in given for value in WRONG):
                try:
                    with suppress(ThreadkeepError):
                        method(**needed | changed)
                except Exception as error:
                    strays.append(f"{name}({changed!r}): {error!r:.80}")
    assert not strays, "\n".join(strays)
