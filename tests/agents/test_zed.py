"""Zed's traps: messages with no times, paths that start with a folder's name, and older forms of thread."""

import json
from datetime import UTC, datetime

import pytest
from agents.zed import Zed
from helpers import holders, read_files, repository, sql, texts, write_files
from residue import traces


def said(memory, session):
    return [(message.role, message.text) for message in memory.show(session.id).messages]


def test_a_message_has_the_time_of_the_save_in_which_it_was_first_seen(home, store, memory):
    thread = Zed(home, at=datetime(2026, 3, 1, tzinfo=UTC)).user("yes").assistant("early kiwi")
    memory.sync()
    thread.at = datetime(2026, 3, 9, tzinfo=UTC)
    thread.user("yes").assistant("late")
    memory.sync()
    assert [message.time.day for message in memory.show(thread.id).messages] == [1, 1, 9, 9]
    memory.forget(until="2026-03-05")
    thread.user("more")
    memory.sync()
    assert texts(memory, thread.id) == ["yes", "late", "more"] and traces(store, "kiwi") == []


def test_an_edited_prompt_loses_nothing_and_a_deleted_thread_is_kept(home, memory):
    thread = Zed(home).user("hello").user("use redis").assistant("Redis it is.")
    memory.sync()
    del thread.records[1:]
    thread.user("use sqlite").write("Resume").assistant("Done.")
    memory.sync()
    thread.execute("DELETE FROM threads")
    assert memory.sync().gaps == [] and not memory.sessions()[0].on_disk
    assert texts(memory, thread.id) == ["hello", "use redis", "Redis it is.", "use sqlite", "Done."]


def test_commands_have_their_outcome_and_folder(home, store, memory):
    thread = Zed(home).user("go").shell("make", "no rule", 2).shell("make", "built")
    thread.tool("terminal", {"command": "sleep 9", "cd": "shop"}, 'Command "sleep 9" timed out.')
    memory.sync()
    assert sql(store, "SELECT failed, exit_code FROM calls ORDER BY message") == [(1, 2), (0, 0), (1, None)]
    assert texts(memory, thread.id)[1:6] == ["make", "no rule", "make", "built", "sleep 9\ncwd: /work/shop"]


def test_an_edit_that_was_only_described_is_known_from_its_result(home, memory):
    shop = repository(home / "shop")
    old = "".join(f"untouched_{number} = compute({number})\n" for number in range(20))
    new = old.replace("untouched_9 = compute(9)", "total = round(price * count, 2)")
    write_files(shop, {"cart.py": new})
    described = {"display_description": "Round", "path": "shop/cart.py", "mode": "edit"}
    thread = Zed(home, cwd=shop).user("round it")
    thread.tool("edit_file", described, "Edited shop/cart.py", {"old_text": old, "new_text": new})
    memory.sync()
    assert [edit.session for edit in memory.why(f"{shop}/cart.py", 10)] == [thread.id]
    assert holders(memory, "round", file=f"{shop}/cart.py")[0] == thread.id


def test_mentions_answers_and_recall(home, memory):
    mention = {"Mention": {"uri": {"File": {"abs_path": "/work/shop/cart.py"}}, "content": "a walrus"}}
    thread = Zed(home).user("explain ", mention, {"Text": " please"})
    thread.tool("ask_user", {"question": "How?"}, "The user selected: briefly", {"selected": "briefly"})
    thread.tool("memory_recall", {"query": "walrus"}, "a walrus")
    thread.write({"Compaction": {"ProviderNative": {"provider": "openai", "items": []}}})
    assert memory.sync().gaps == [] and holders(memory, "walrus") == []
    spoken = [text for role, text in said(memory, thread) if role == "user"]
    assert spoken == ["explain @cart.py please", "briefly"]
    assert holders(memory, "explain", file="cart.py") == [thread.id]


@pytest.mark.parametrize("version", ["0.1.0", "0.2.0"])
def test_an_old_thread_is_read_and_its_upgrade_adds_nothing(version, home, memory):
    def message(role, text, **fields):
        return {"id": 0, "role": role, "segments": [{"type": "text", "text": text}], **fields}

    use = {"id": "call_0", "name": "grep", "input": {"regex": "cart"}}
    results = {"tool_results": [{"tool_use_id": "call_0", "is_error": False, "content": "cart.py:1"}]}
    reply = message("assistant", "Looking.", tool_uses=[use])
    middle = [reply, message("user", "", **results)] if version == "0.1.0" else [reply | results]
    messages = [
        message("system", "rules"),
        message("user", "find it"),
        *middle,
        message("assistant", "Found."),
    ]
    thread = Zed(home).write(data_type="json", data=json.dumps({"version": version, "messages": messages}))
    expected = ["find it", "Looking.", "regex: cart", "cart.py:1", "Found."]
    assert memory.sync().gaps == [] and texts(memory, thread.id) == expected
    result = {"tool_name": "grep", "content": {"Text": "cart.py:1"}}
    thread.user("find it").reply({"Text": "Looking."}, {"ToolUse": use}, call_0=result).assistant("Found.")
    thread.user("thanks")
    assert memory.sync().gaps == [] and texts(memory, thread.id) == [*expected, "thanks"]


def test_usage_is_the_total_or_else_the_sum_of_its_prompts(home, store, memory):
    thread = Zed(home)
    thread.thread["request_token_usage"] = {name: {"input_tokens": 100, "output_tokens": 10} for name in "ab"}
    thread.user("hello")
    memory.sync()
    assert sql(store, "SELECT model, input, output FROM usage") == [("mock-1", 200, 20)]
    thread.thread["cumulative_token_usage"] = {"input_tokens": 700, "output_tokens": 70}
    thread.write()
    memory.sync()
    assert sql(store, "SELECT input, output FROM usage") == [(700, 70)]


def test_a_damaged_thread_costs_only_itself(home, memory):
    sound, broken = Zed(home).user("sound heron"), Zed(home).user("lost").write(data=b"\x28\xb5\x2f\xfd cut")
    (gap,) = memory.sync().gaps
    assert broken.id in gap.cause and holders(memory, "heron") == [sound.id]
    broken.write()
    assert memory.sync().gaps == [] and texts(memory, broken.id) == ["lost"]


@pytest.mark.parametrize(
    "place", ["Library/Application Support/Zed", "AppData/Local/Zed", ".var/app/dev.zed.Zed/data/zed"]
)
def test_each_systems_place(place, home, memory):
    thread = Zed(home, root=home / place).user("far newt")
    memory.sync()
    assert holders(memory, "newt") == [thread.id]


def test_setup_keeps_comments_and_is_undone(home, cli):
    write_files(home, {".config/zed/settings.json": '// Zed settings\n{\n  "vim_mode": true,\n}\n'})
    before = read_files(home)
    cli("setup", "--yes")
    written = (home / ".config/zed/settings.json").read_text()
    assert written.startswith("// Zed settings") and '"context_servers"' in written
    assert (home / ".agents/skills/threadkeep/SKILL.md").exists()
    cli("setup", "--remove", "--yes")
    assert {name: data for name, data in read_files(home).items() if "-backup-" not in name} == before


@pytest.mark.parametrize("column", ["id", "folder_paths"])
@pytest.mark.parametrize("value", [None, b"\xff\0"])
def test_a_row_with_an_odd_value_costs_no_other(home, memory, column, value):
    odd, sound = Zed(home).user("one"), Zed(home).user("a sound thread")
    odd.execute(f"UPDATE threads SET {column} = ? WHERE id = ?", value, odd.id)
    assert sound.id in [one.id for one in memory.family()]
    memory.sync()
    assert holders(memory, "sound") == [sound.id]
