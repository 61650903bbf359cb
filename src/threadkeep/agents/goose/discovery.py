"""Finding Goose's database, and the files of releases before 1.10."""

from collections.abc import Iterator

from threadkeep.base.model import Json
from threadkeep.formats.scan import Scan
from threadkeep.formats.sources import Collection, Contents, Rows

_WINDOWS = "AppData/Roaming/Block/goose/data"


def find(scan: Scan) -> None:
    root, data_home = scan.variable("GOOSE_PATH_ROOT"), scan.variable("XDG_DATA_HOME")
    moved = (root and f"{root}/data", data_home and f"{data_home}/goose")
    for folder in scan.folders(".local/share/goose", *moved, f"{scan.home}/{_WINDOWS}"):
        scan.database(f"{folder}/sessions/sessions.db", Collection(_database, holds_transcripts=True))
        for entry in scan.entries(f"{folder}/sessions"):
            if entry.name.endswith(".jsonl"):
                scan.file(entry.path, Collection(_older_file, holds_transcripts=True))


def _database(path: str, cursor: dict[str, Json]) -> Iterator[Rows | Contents]:
    from threadkeep.agents.goose.records import database_records

    return database_records(path, cursor)


def _older_file(path: str, cursor: dict[str, Json]) -> Iterator[Rows]:
    from threadkeep.agents.goose.records import file_records

    return file_records(path)
