import json

import pytest
from helpers import THREADKEEP, Command, write_files
from scripted_model import scripted_model

TRACE = {
    "id": "kx1-abcde",
    "kind": "query",
    "input": "old question",
    "startedAt": "2026-05-01T10:00:00.000Z",
    "durationMs": 5,
    "steps": [
        {"seq": 1, "tool": "read_concept", "summary": "/apis/payments.md", "paths": ["/apis/payments.md"]}
    ],
    "answer": "old answer",
    "notation": "read payments.md → ✓",
}
BUNDLE = {
    "index.md": '---\nokf_version: "0.1"\n---\n\n# Knowledge Base\n\n* [team](team.md) - Who does what\n\n'
    "## Memory Segments\n\n* [apis](apis/) - 1 concept (API): Payments\n",
    "apis/index.md": "# Apis\n\n* [Payments](payments.md) - How we charge\n",
    "log.md": "# Directory Update Log\n\n## 2026-05-01\n\n* **Creation**: Added payments\n",
    "apis/payments.md": "---\ntype: API\ntitle: Payments\ndescription: How we charge\ntags: [money]\n"
    "owner: ann  # ask first\ntimestamp: '2026-05-01T10:00:00.000Z'\n---\n\n"
    "# Provider\n\nWe charge through Stripe.\n\n# Owners\n\nSee the [team](/team.md).\n",
    "team.md": "---\ntype: People\ndescription: Who does what\n---\n\n"
    "Ann owns [payments](/apis/payments.md).\n",
    ".checkpoints/chat_1.json": json.dumps({"messages": [{"role": "user", "content": "the bandicoot plan"}]}),
    ".traces/kx1-abcde.json": json.dumps(TRACE),
}


@pytest.fixture
def bundle(tmp_path):
    """As understory leaves one."""
    return write_files(tmp_path / "bundle", BUNDLE)


@pytest.fixture
def model():
    with scripted_model() as server:
        yield server


@pytest.fixture
def understory(env, home, bundle):
    return Command(env | {"BUNDLE_ROOT": str(bundle)}, home, f"{THREADKEEP}-understory")


@pytest.fixture
def aided(understory, model):
    understory.env |= {"LLM_API_BASE_URL": model.url, "LLM_MODEL": "first", "LLM_API_KEY": "dummy"}
    return understory


@pytest.fixture
def server(aided):
    with aided.stdio() as client:
        yield client
