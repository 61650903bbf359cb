"""Forgetting a topic in two steps. The second deletes what the first listed, and nothing else."""

from threadkeep.compat.anolisa import facts
from threadkeep.compat.anolisa.catalog import IndexedFile
from threadkeep.compat.anolisa.errors import EXPECTED, ToolFailure, cause_of
from threadkeep.compat.anolisa.search import Finder
from threadkeep.compat.anolisa.tree import FileTree

_MOST_FILES = 20


class TopicForgetter:
    def __init__(self, tree: FileTree, finder: Finder) -> None:
        self._tree, self._finder = tree, finder
        self._previews: dict[str, list[IndexedFile]] = {}

    def forget(self, topic: str, is_confirmed: bool) -> str:
        """Delete what was previewed for this topic, if that is confirmed. Otherwise give the preview."""
        previewed = self._previews.pop(topic, None)
        return self._delete(topic, previewed) if is_confirmed and previewed else self._preview(topic)

    def _preview(self, topic: str) -> str:
        self._finder.rescan()
        hits = self._finder.by_keywords(topic, _MOST_FILES, self._finder.forgettable(), with_superseded=True)
        if not hits:
            return f"No memories found about '{topic}'. Nothing to forget."
        self._previews[topic] = [hit.entry for hit in hits]
        lines = "".join(f"  - {hit.path}\n" for hit in hits)
        return (
            f"Will forget {len(hits)} memories about '{topic}':\n{lines}\n"
            "Call again with confirm=true to proceed. Exactly these files will be deleted, whole."
        )

    def _delete(self, topic: str, entries: list[IndexedFile]) -> str:
        gone, skipped = [], []
        for entry in entries:
            try:
                if not self._finder.is_current(entry):
                    raise ToolFailure("it has changed since the preview")
                self._tree.erase_versions(entry.path)
                self._tree.remove(entry.path, keeps_version=False)
                gone.append(entry.path)
            except EXPECTED as error:
                skipped.append(f"  ✗ {entry.path} ({cause_of(error)})\n")
        facts.strike(self._tree, gone)
        self._finder.erase(gone)
        text = f"Forgot {len(gone)} memories about '{topic}':\n" + "".join(f"  ✓ {path}\n" for path in gone)
        return text + (f"\nSkipped {len(skipped)} (errors):\n{''.join(skipped)}" if skipped else "")
