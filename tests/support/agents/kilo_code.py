"""Kilo Code's database, and the task folders that it had before."""

from hashlib import sha1

from agents.cline import TaskFolder
from agents.databases import OpenCode


class Kilo(OpenCode):
    client, folder = "kilo-code", ".local/share/kilo"
    schema = f"{OpenCode.schema} CREATE TABLE IF NOT EXISTS account (access_token);"

    @classmethod
    def relocated(cls, place):
        return {"XDG_DATA_HOME": str(place)}, place / "kilo"

    def execute(self, query, *values):
        self.path = self.root / self.options.get("name", "kilo.db")
        return super().execute(query, *values)

    def log_in(self, token):
        super().log_in(token).insert("account", access_token=token).insert("credential", secret=token)
        self.execute("UPDATE session SET share_url = ?", f"https://example.com/s/{token}")
        return self


class KiloTask(TaskFolder):
    client, folder = "kilo-code", ".vscode-server/data/User/globalStorage/kilocode.kilo-code"
    has_subagents = False  # Only the editor's own database, which holds secrets too, says whose they are.

    def begin(self):
        super().begin()
        self.id = f"ses_migrated_{sha1(self.task.encode()).hexdigest()[:26]}"


WRITERS = [Kilo, KiloTask]
