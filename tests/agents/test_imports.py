import json
import tracemalloc
import zipfile

import pytest
from agents.base import line
from exports import CHATGPT, CLAUDE, PLAIN, node, words
from helpers import kept_bytes, snippets, texts

from threadkeep import ThreadkeepError

PLAIN_TEXTS = ["café?", "menu", "espresso", "café?"]


@pytest.mark.parametrize(
    ("export", "client", "title", "expected"),
    [
        (CHATGPT, "chatgpt", "Sourdough", ["why so dense?", "print(75)", "why so flat?", "Weak starter."]),
        (CLAUDE, "claude-web", "Tax", ["Is it deductible?", "bill.txt\none desk", "furniture", "Yes."]),
    ],
)
def test_web_export_as_zip_then_as_json(tmp_path, memory, cli, export, client, title, expected):
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr("data/conversations.json", json.dumps(export))
        archive.writestr("user.json", "{}")
    (tmp_path / "conversations.json").write_text(json.dumps(export, indent=1))
    assert "4 new messages" in cli("import", tmp_path / "export.zip").stdout
    assert memory.import_file(tmp_path / "conversations.json").messages == 0
    memory.rebuild()
    (session,) = memory.sessions()
    assert (session.client, session.title, texts(memory, session.id)) == (client, title, expected)


def test_plain_messages_however_saved_are_one_session(tmp_path, memory):
    lines = "".join(map(line, PLAIN))
    saved = [
        lines.encode(),
        lines.replace("\n", "\r\n\r\n").encode("utf-16"),
        lines.encode("cp1252"),
        json.dumps(PLAIN, indent=2).encode("utf-8-sig"),
        json.dumps({"messages": PLAIN}).encode(),
    ]
    for number, data in enumerate(saved):
        (tmp_path / f"{number}.txt").write_bytes(data)
        assert memory.import_file(tmp_path / f"{number}.txt").gaps == []
    (session,) = memory.sessions()
    assert texts(memory, session.id) == PLAIN_TEXTS


def test_grown_file_adds_only_what_is_new_and_a_bad_line_is_named(tmp_path, memory):
    path = tmp_path / "log.jsonl"
    path.write_text("".join(map(line, PLAIN)))
    memory.import_file(path)
    path.write_text(path.read_text() + "{broken\n" + line({"role": "assistant", "content": "oui"}))
    report = memory.import_file(path)
    assert report.messages == 1 and "not valid JSON" in report.gaps[0].cause
    assert len(memory.sessions()) == 1 and snippets(memory, "oui") == ["oui"]


@pytest.mark.parametrize("data", [b"", b"just words", b'{"a": 1}', b"PK\x03\x04 cut short", None])
def test_unusable_file_is_a_clear_error(tmp_path, memory, data):
    if data is not None:
        (tmp_path / "file").write_bytes(data)
    with pytest.raises(ThreadkeepError, match=str(tmp_path / "file")):
        memory.import_file(tmp_path / "file")
    assert memory.sessions() == []


def conversation(client, number, text=None):
    text = text or f"walrus number{number}"
    if client == "chatgpt":
        return {"id": f"c{number}", "mapping": {"a": node("a", None, [], "user", words(text))}}
    if client == "claude-web":
        return {"uuid": f"c{number}", "chat_messages": [{"uuid": "1", "sender": "human", "text": text}]}
    return {"id": f"c{number}", "messages": [{"role": "user", "content": text}] * 2}


def ids(memory):
    return sorted(session.id for session in memory.sessions())


def imported(memory, tmp_path, text):
    (path := tmp_path / "export.json").write_bytes(text if isinstance(text, bytes) else text.encode())
    return "; ".join(gap.cause for gap in memory.import_file(path).gaps)


EXPORTERS = ["chatgpt", "claude-web", "custom"]


@pytest.mark.parametrize(
    ("client", "field", "value"),
    [
        ("chatgpt", "mapping", {"a": None}),
        ("chatgpt", "mapping", ["a"]),
        ("chatgpt", "mapping", {"a": {"parent": []}}),
        ("chatgpt", "mapping", {"a": {"children": 7}}),
        ("claude-web", "chat_messages", 7),
    ],
)
def test_conversation_of_the_wrong_shape_costs_only_itself(tmp_path, memory, client, field, value):
    export = [conversation(client, number) for number in range(3)]
    export[1][field] = value
    assert "conversation c1" in imported(memory, tmp_path, json.dumps(export))
    assert ids(memory) == ["c0", "c2"]


@pytest.mark.parametrize("client", EXPORTERS)
@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("bad", [0, 1, 2])
@pytest.mark.parametrize("damage", ['"a "quote"', '"open', "oops", '"a"}}', "[" * 300_000], ids=range(5))
def test_broken_json_costs_only_its_conversation(tmp_path, memory, client, indent, bad, damage):
    export = [conversation(client, number, "DAMAGE" * (number == bad)) for number in range(3)]
    text = json.dumps(export, indent=indent).replace('"DAMAGE"', damage, 1)
    # A string that is open at the end of the file looks like a file that stops there.
    assert imported(memory, tmp_path, text).startswith((f"item {bad + 1} is not valid JSON", "is cut off"))
    assert ids(memory) == [f"c{number}" for number in range(3) if number != bad]


@pytest.mark.parametrize("client", EXPORTERS)
@pytest.mark.parametrize("form", ["array", "indented", "wrapped", "lines", "zip"])
def test_cut_off_file_is_called_that_and_keeps_what_came_before(tmp_path, memory, client, form):
    export = [conversation(client, number) for number in range(3)]
    forms = {
        "indented": json.dumps(export, indent=1),
        "wrapped": json.dumps({"conversations": export}),
        "lines": "".join(map(line, export)),
    }
    whole = forms.get(form, json.dumps(export))
    cut = whole[: whole.index("number2")]
    if form == "zip":
        with zipfile.ZipFile(tmp_path / "cut.zip", "w") as archive:
            archive.writestr("conversations.json", cut)
        cut = (tmp_path / "cut.zip").read_bytes()
    assert "cut off" in imported(memory, tmp_path, cut)
    assert ids(memory) == ["c0", "c1"]
    imported(memory, tmp_path, whole)
    assert ids(memory) == ["c0", "c1", "c2"]


def test_file_cut_off_in_its_first_conversation_is_not_called_empty(tmp_path, memory):
    with pytest.raises(ThreadkeepError, match="cut off"):
        imported(memory, tmp_path, json.dumps(CHATGPT)[:-20])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be", "utf-32"])
def test_long_values_and_lenient_json_are_kept_exactly(tmp_path, memory, store, encoding):
    odd = r'{"role":"user","content":"half \ud83d\u0041 RAW é",'
    odd += '"n":[NaN,-Infinity,123456789012345678901234,1e2],"x":"'
    text = "[" + odd.replace("RAW", "\n") + "é🙂 " * 500_000 + '"},{"role":"user","content":"last"}]\0\0'
    assert imported(memory, tmp_path, text.encode(encoding)) == ""
    kept = r'"half \ud83dA \n é","n":[NaN,-Infinity,123456789012345678901234,100.0],"x":"'
    assert kept.encode() + "é🙂 ".encode() * 500_000 + b'"' in kept_bytes(store)
    assert snippets(memory, "last") == ["last"]


def test_id_made_from_content_is_the_first_releases(tmp_path, memory):
    imported(memory, tmp_path, "".join(map(line, PLAIN)) + "{broken\n")
    imported(memory, tmp_path, json.dumps([{"mapping": CHATGPT[0]["mapping"]}]))
    assert ids(memory) == ["a884024bea6c536a", "fe4c52b639819e20"]


@pytest.mark.parametrize("separator", [",", "\n"])
def test_conversation_over_the_limit_costs_only_itself(tmp_path, open_memory, separator):
    memory = open_memory(THREADKEEP_RECORD_LIMIT_MB="1")
    export = (conversation("chatgpt", number, "x " * 2_000_000 * (number == 1)) for number in range(3))
    text = separator.join(map(json.dumps, export))
    assert "record_limit_mb" in imported(memory, tmp_path, f"[{text}]" if separator == "," else text)
    assert ids(memory) == ["c0", "c2"]


def test_memory_does_not_grow_with_the_file(tmp_path, memory):
    path = tmp_path / "export.json"
    path.write_text(json.dumps([conversation("chatgpt", 0) | {"unread": "x" * 100_000}] * 400))
    tracemalloc.start()
    try:
        memory.import_file(path)
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 2
    finally:
        tracemalloc.stop()


def said_in(tmp_path, memory, conversation):
    (tmp_path / "conversations.json").write_text(json.dumps([conversation]))
    assert memory.import_file(tmp_path / "conversations.json").gaps == []
    return [(message.role, message.text) for message in memory.show("c").messages]


def chat(*messages):
    nodes = {
        str(number): {"parent": str(number - 1), "children": [str(number + 1)], "message": message}
        for number, message in enumerate(messages)
    }
    return {"id": "c", "mapping": nodes}


def outcomes(cli):
    shown = cli.json("show", "c", "--work")
    return [(call["tool"], bool(call["result"]), call["failed"]) for call in shown["calls"]]


def test_chatgpt_markers_code_output_and_calls(tmp_path, memory, cli):
    def message(name, role, content, **extra):
        return node(name, None, [], role, content, **extra)["message"]

    marked = (
        '\ue203See \ue200entity\ue202["city","Tartu",0]\ue201\ue204 on '
        "\ue200url\ue202the map\ue202turn0search2\ue201.\ue200cite\ue202turn0search1\ue201"
    )
    conversation = chat(
        message("a", "assistant", words(marked)),
        message("b", "assistant", {"content_type": "code", "text": "find()"}, recipient="files"),
        message("c", "tool", {"content_type": "citable_code_output", "output_str": "two bills"}),
        message("d", "assistant", {"content_type": "code", "text": "1/0"}, recipient="python"),
        message(
            "e", "tool", {"content_type": "system_error", "text": "crashed"}, metadata={"parent_id": "d"}
        ),
        message("f", "assistant", {"content_type": "code", "text": ""}, recipient="all"),
        message("g", "assistant", {"content_type": "code"}, metadata={"search_queries": [{"q": "ferries"}]}),
    )
    assert said_in(tmp_path, memory, conversation) == [
        ("assistant", "See Tartu on the map."),
        *(("tool", text) for text in ("find()", "two bills", "1/0", "crashed", "ferries")),
    ]
    assert outcomes(cli) == [("files", True, False), ("python", True, True), ("web", False, None)]


def test_claude_calls_with_no_ids_are_paired_in_order(tmp_path, memory, cli):
    content = [
        {"type": "tool_use", "name": "repl", "input": {"code": "1/0"}},
        {"type": "tool_result", "content": [{"type": "text", "text": "no"}], "is_error": True},
        {"type": "tool_use", "name": "artifacts", "input": {"title": "Chart"}},
        {"type": "tool_result", "content": []},
    ]
    messages = [
        {"uuid": "1", "sender": "human", "text": "Draw it", "content": [{"type": "text", "text": ""}]},
        {"uuid": "2", "sender": "assistant", "content": content},
    ]
    assert said_in(tmp_path, memory, {"uuid": "c", "chat_messages": messages})[0] == ("user", "Draw it")
    assert outcomes(cli) == [("repl", True, True), ("artifacts", False, False)]


@pytest.mark.parametrize(
    "conversation",
    [
        chat(*[{"author": {"role": "user"}, "content": words("yes")}] * 3),
        {"uuid": "c", "chat_messages": [{"sender": "human", "text": "yes"}] * 3},
        {"id": "c", "messages": [{"role": "user", "content": "yes"}] * 3},
    ],
)
def test_a_repeated_yes_with_no_id_is_kept_and_imported_once(tmp_path, memory, conversation):
    for _ in range(2):
        assert said_in(tmp_path, memory, conversation) == [("user", "yes")] * 3


def test_zips_within_a_zip_are_read_and_a_broken_one_costs_only_itself(tmp_path, memory):
    with zipfile.ZipFile(tmp_path / "inner.zip", "w", zipfile.ZIP_DEFLATED) as inner:
        inner.writestr("conversations-000.json", json.dumps(CHATGPT))
    with zipfile.ZipFile(tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as outer:
        outer.writestr("Activity/Conversations_1.zip", "PK, and nothing more")
        outer.write(tmp_path / "inner.zip", "Activity/Conversations_2.zip")
        outer.writestr("Activity/Files_1.zip", "never opened")
    (gap,) = memory.import_file(tmp_path / "export.zip").gaps
    assert "Conversations_1.zip" in gap.cause and "Files" not in gap.cause
    assert snippets(memory, "starter") == ["Weak starter."]
