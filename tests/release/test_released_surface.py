"""All that the release offered is still offered. Adding to it is free."""

import json

import pytest

from release import pinned
from release.surface import PROBES, breaks
from threadkeep import BadSetting, Memory


@pytest.mark.parametrize("name", PROBES)
def test_nothing_is_removed_renamed_reordered_or_newly_required(name, tmp_path, request):
    postgres = request.getfixturevalue("postgres") if name in ("json", "routes") else None
    assert breaks(pinned.load(f"surface-{name}"), PROBES[name](tmp_path, postgres)) == []


def test_a_break_is_told_from_an_addition():
    then = {"send": {"offers": ["--as"], "requires": ["to"], "order": ["to", "text"]}}
    assert (
        breaks(then, {"send": {"offers": ["--as", "--id"], "order": ["to", "text", "more"]}, "new": {}}) == []
    )
    assert breaks(then, {}) == ["send is gone"]
    assert breaks(then, {"send": {"requires": ["to", "--id"], "order": ["text", "to"]}}) == [
        "send lost --as",
        "send now requires --id",
        "send moved to",
        "send moved text",
    ]


def test_every_setting_is_still_read(env, store):
    defaults = pinned.load("settings")
    store.mkdir()
    (store / "config.toml").write_text(
        "".join(f"{name} = {json.dumps(defaults[name])}\n" for name in defaults)
    )
    Memory.open(env=env).close()
    for name, default in defaults.items():
        # A value of the wrong type shows that the setting is not merely passed over.
        (store / "config.toml").write_text(f"{name} = 1979-05-27")
        with pytest.raises(BadSetting, match=name):
            Memory.open(env=env)
        if isinstance(default, int):
            (store / "config.toml").write_text("")
            with pytest.raises(BadSetting, match=f"THREADKEEP_{name.upper()}"):
                Memory.open(env=env | {f"THREADKEEP_{name.upper()}": "plenty"})
