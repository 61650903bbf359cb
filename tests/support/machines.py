"""Several machines in one test: each has its own home and store."""

from helpers import Command

from threadkeep import Memory


class Machine:
    def __init__(self, folder, name, **variables):
        self.home, self.store = folder / name / "home", folder / name / "store"
        self.home.mkdir(parents=True)
        places = {"HOME": str(self.home), "THREADKEEP_HOME": str(self.store), "TMPDIR": str(folder)}
        self.name, self.env = name, places | {"TZ": "UTC"} | variables
        self.cli = Command(self.env, self.home)

    def open(self, **variables):
        return Memory.open(env=self.env | variables)

    def clone(self, path, url):
        folder = self.home / path
        (folder / ".git").mkdir(parents=True)
        (folder / ".git/config").write_text(f'[core]\n\tbare = false\n[remote "origin"]\n\turl = {url}\n')
        return folder

    def search(self, query, **filters):
        with self.open() as memory:
            memory.sync()
            return memory.search(query, **filters)

    def found(self, query, **filters):
        return sorted(hit.snippet for hit in self.search(query, **filters))
