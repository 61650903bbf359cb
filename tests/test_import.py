import json
import zipfile

import pytest
from agents.base import line
from helpers import snippets, texts

from threadkeep import ThreadkeepError


def node(name, parent, children, role, content, **extra):
    message = {
        "id": name,
        "author": {"role": role},
        "create_time": 1.7e9 + len(name),
        "content": content,
        **extra,
    }
    return {"id": name, "parent": parent, "children": children, "message": message}


def words(*parts):
    return {"content_type": "multimodal_text", "parts": list(parts)}


CHATGPT = [
    {
        "conversation_id": "c1",
        "title": "Sourdough",
        "create_time": 1.7e9,
        "update_time": 1.8e9,
        "mapping": {
            "root": {"id": "root", "parent": None, "children": ["s"], "message": None},
            "s": node("s", "root", ["uu", "edit"], "system", words("be helpful")),
            "uu": node(
                "uu", "s", ["ccc"], "user", words({"content_type": "image_asset_pointer"}, "why so dense?")
            ),
            "ccc": node(
                "ccc",
                "uu",
                [],
                "assistant",
                {"content_type": "code", "text": "print(75)"},
                recipient="python",
            ),
            "edit": node("edit", "s", ["reply"], "user", words("why so flat?")),
            "reply": node(
                "reply", "edit", [], "assistant", words("Weak starter.\ue200cite\ue202turn0\ue201")
            ),
        },
    }
]
CLAUDE = [
    {
        "uuid": "c2",
        "name": "Tax",
        "created_at": "2026-01-05T10:00:00Z",
        "chat_messages": [
            {
                "uuid": "1",
                "sender": "human",
                "text": "Is it deductible?",
                "created_at": "2026-01-05T10:00:01Z",
                "attachments": [{"file_name": "bill.txt", "extracted_content": "one desk"}],
            },
            {
                "uuid": "2",
                "sender": "assistant",
                "text": "Yes.",
                "created_at": "2026-01-05T10:00:02Z",
                "content": [{"type": "thinking", "thinking": "furniture"}, {"type": "text", "text": "Yes."}],
            },
        ],
    }
]
PLAIN = [
    {"role": "system", "content": "be helpful"},
    {"role": "user", "content": "café?"},
    {
        "role": "assistant",
        "content": None,
        "tool_calls": [{"id": "1", "function": {"name": "ls", "arguments": '{"path": "menu"}'}}],
    },
    {"role": "tool", "tool_call_id": "1", "content": "espresso"},
    {"role": "user", "content": "café?"},
]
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
