"""What holds for every agent that `setup` connects."""

import pytest
from helpers import read_files

from threadkeep.upkeep.setup.targets import TARGETS


@pytest.mark.parametrize("client", TARGETS)
def test_setup_is_seen_by_doctor_and_can_be_repeated_and_undone(client, home, cli):
    def connection(**options):
        report = cli.json("doctor", **options)
        return next(one["connection"] for one in report["clients"] if one["client"] == client)

    cli("setup", client, "--yes")
    assert connection() == "connected" and "already set up" in cli("setup", client, "--yes").stdout
    written = {path: path.read_text() for path in home.rglob("*") if path.is_file()}
    for path, text in written.items():
        path.write_text(text.replace("/bin/python", "/moved/python"))
    assert connection(status=3) == "broken"
    cli("setup", client, "--yes")
    assert {path: path.read_text() for path in written} == written
    cli("setup", client, "--remove", "--yes")
    assert [name for name in read_files(home) if ".threadkeep-backup-" not in str(name)] == []
