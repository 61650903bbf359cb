"""Invented exports of ChatGPT, Claude and an agent of one's own."""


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
