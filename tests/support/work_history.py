"""A real git repository, and sessions whose edits really change its files."""

import subprocess
from datetime import timedelta

from agents import Claude
from agents.base import START, new_id


class GitProject:
    """Its clock is shared with its sessions, and moves on with each step."""

    def __init__(self, home, name="shop", remote="https://example.com/acme/shop.git"):
        self.home, self.folder, self.time = home, home / name, START
        self.folder.mkdir(parents=True, exist_ok=True)
        self.git("init", "-q", "-b", "main")
        self.git("remote", "add", "origin", remote)

    def __truediv__(self, path):
        return self.folder / path

    def tick(self, **span):
        self.time += timedelta(**(span or {"seconds": 20}))
        return self.time

    def git(self, *words, cwd=None):
        date = self.tick().isoformat()
        env = {"HOME": str(self.home), "PATH": "/usr/bin:/bin:/usr/local/bin", "GIT_EDITOR": "true"}
        for role in ("AUTHOR", "COMMITTER"):
            env |= {
                f"GIT_{role}_NAME": "Ada",
                f"GIT_{role}_EMAIL": "ada@example.com",
                f"GIT_{role}_DATE": date,
            }
        done = subprocess.run(
            ["git", *map(str, words)], cwd=cwd or self.folder, env=env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def put(self, path, text):
        (self / path).parent.mkdir(parents=True, exist_ok=True)
        (self / path).write_bytes(text.encode())

    def commit(self, message):
        self.git("add", "-A")
        self.git("commit", "-qm", message)
        return self.git("rev-parse", "HEAD").strip()

    def session(self, prompt=None, **options):
        session = Coder(self.home, project=self, **{"cwd": self.folder} | options)
        return session.user(prompt) if prompt else session


class Coder(Claude):
    """Paths count from its folder. With `recorded=False`, a result has no copy of the file."""

    def now(self):
        return self.options["project"].tick()

    def call(self, name, arguments, output="ok", details=None, failed=False):
        call = f"toolu_{new_id()}"
        self.reply({"type": "tool_use", "id": call, "name": name, "input": arguments})
        block = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed}
        return self.user([block], toolUseResult=details)

    def file(self, path):
        return self.home / self.cwd / path

    def create(self, path, text):
        file = self.file(path)
        details = {
            "filePath": str(file),
            "originalFile": file.read_bytes().decode() if file.exists() else None,
        }
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())
        return self.call("Write", {"file_path": str(file), "content": text}, details=details)

    def edit(self, path, old, new, recorded=True, failed=False):
        file = self.file(path)
        original = file.read_bytes().decode()
        if not failed:
            assert original.count(old) == 1
            file.write_bytes(original.replace(old, new).encode())
        details = {"filePath": str(file), "originalFile": original, "oldString": old, "newString": new}
        arguments = {"file_path": str(file), "old_string": old, "new_string": new}
        return self.call(
            "Edit", arguments, details=details if recorded and not failed else None, failed=failed
        )

    def look(self, path, first=1, count=None):
        lines = self.file(path).read_bytes().decode().split("\n")
        shown = lines[first - 1 :][:count]
        file = {
            "content": "\n".join(shown),
            "startLine": first,
            "numLines": len(shown),
            "totalLines": len(lines),
        }
        arguments = {"file_path": str(self.file(path))} | ({"offset": first, "limit": count} if count else {})
        return self.call("Read", arguments, "\n".join(shown), {"type": "text", "file": file})

    def run(self, command, output="done", status=0):
        output = f"Exit code {status}\n{output}" if status else output
        return self.call("Bash", {"command": command}, output, failed=bool(status))

    def commit(self, message):
        project = self.options["project"]
        call = f"toolu_{new_id()}"
        self.reply(
            {
                "type": "tool_use",
                "id": call,
                "name": "Bash",
                "input": {"command": f'git commit -m "{message}"'},
            }
        )
        project.git("add", "-A")
        report = project.git("commit", "-m", message)
        return self.user([{"type": "tool_result", "tool_use_id": call, "content": report}])
