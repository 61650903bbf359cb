import pytest
from agents import Claude, Pi
from helpers import holders, kept_bytes

from threadkeep import BadSetting, Memory


def configure(store, text, encoding="utf-8"):
    store.mkdir(exist_ok=True)
    (store / "config.toml").write_bytes(text.encode(encoding))


@pytest.mark.parametrize(
    "setting",
    [
        'exclude_clients = ["claude-code"]',
        'exclude_projects = ["/work/secret"]',
        'exclude_projects = ["secret"]',
        'exclude_paths = ["/work/sec*"]',
        'exclude_paths = ["~/.claude/projects"]',
    ],
)
def test_excluded_history_never_enters_the_archive(home, store, open_memory, setting):
    hidden = Claude(home, cwd="/work/secret/api").user("hidden dingo")
    Claude(home, cwd="/work/secret/api", parent=hidden).user("hidden child dingo")
    (hidden.path.with_suffix("") / "custom-title.json").write_text('{"customTitle": "hidden title"}')
    kept = Pi(home, cwd="/work/open").user("open dingo")
    configure(store, setting)
    memory = open_memory()
    memory.sync()
    assert holders(memory, "dingo") == [kept.id]
    assert b"hidden" not in kept_bytes(store)

    configure(store, "")
    lifted = open_memory()
    lifted.sync()
    assert len(lifted.search("dingo")) == 3


def test_project_excluded_later_stays_out_of_every_answer(home, open_memory):
    Claude(home, cwd="/work/secret").user("dingo")
    first = open_memory()
    first.sync()
    ref = first.search("dingo")[0].ref
    memory = open_memory(THREADKEEP_EXCLUDE_PROJECTS="/work/secret")
    memory.rebuild()
    assert memory.search("dingo") == memory.sessions() == []
    with pytest.raises(LookupError):
        memory.show(ref)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"])
def test_configuration_as_windows_saves_it(home, store, open_memory, encoding):
    Claude(home, cwd="/work/café").user("dingo")
    configure(store, '\r\n# privé\r\nexclude_projects = ["/work/café"]\r\n\r\n', encoding)
    memory = open_memory()
    memory.sync()
    assert memory.sessions() == []


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("roots = [", "not valid TOML"),
        ("seald_projects = []", "sealed_projects"),
        ('cross_project = "no"', "true or false"),
    ],
)
def test_unusable_configuration_fails_closed(store, env, text, complaint):
    configure(store, text)
    with pytest.raises(BadSetting, match=complaint):
        Memory.open(env=env)


def test_given_environment_replaces_the_real_one(home, tmp_path, monkeypatch):
    monkeypatch.setenv("THREADKEEP_HOME", str(tmp_path / "wrong"))
    with Memory.open(env={"HOME": str(home)}):
        assert list(home.rglob("archive.sqlite")) and not (tmp_path / "wrong").exists()


def test_extra_root_without_sessions_is_a_gap(tmp_path, open_memory):
    (gap,) = open_memory(THREADKEEP_ROOTS=str(tmp_path / "unplugged")).sync().gaps
    assert "not mounted" in gap.cause
