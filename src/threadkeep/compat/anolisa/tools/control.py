"""The tools by which a user sees, limits, erases and moves what is kept."""

from pydantic import Field

from threadkeep.compat.anolisa import consent, overviews, transfer
from threadkeep.compat.anolisa.mount import Mount
from threadkeep.compat.anolisa.tools.base import ChangingTool, Count, MountReply, MountTool
from threadkeep.compat.anolisa.wire import as_json

_SNIPPET_LENGTH = 200


class MemoryAbout(MountTool):
    """Show the user what is remembered about a topic."""

    topic: str
    limit: Count = 10

    def run(self, mount: Mount) -> str:
        finder = mount.finder("index required for memory_about")
        if not (hits := finder.search(self.topic, max(self.limit, 1))):
            return f"I have no memories about '{self.topic}'."
        return f"I found {len(hits)} memories about '{self.topic}':\n\n" + "".join(
            f"{number}. **{hit.path}** (score: {hit.score:.2f})\n   {hit.snippet[:_SNIPPET_LENGTH]}\n\n"
            for number, hit in enumerate(hits, 1)
        )


class MemoryForget(ChangingTool):
    """List the files about a topic. Called again with confirm, it deletes exactly those, for good."""

    is_for_experts = False

    topic: str
    confirm: bool = False

    def run(self, mount: Mount) -> str:
        return mount.forgetter.forget(self.topic, self.confirm)


class MemoryAutoCreated(MountTool):
    """List the memories that were made unasked as JSON, the newest first."""

    limit: Count = 20

    def run(self, mount: Mount) -> str:
        found = overviews.auto_created(mount.tree, self.limit)
        return as_json(found) if found else "(no auto-created memories found)"


class MemoryConsent(MountTool):
    """Show or change whether the user allows memories to be made unasked."""

    read_only = is_for_experts = False

    action: str = Field("query", description="query, allow or deny.")
    scope: str = Field("all", description="all, consolidation or capture.")

    def run(self, mount: Mount) -> MountReply | str:
        if self.action == "query":
            return f"Current consent settings:\n{as_json(consent.read(mount.tree))}"
        consent.change(mount.layout, mount.tree, self.action, self.scope)
        return MountReply(
            f"Consent updated: {self.scope} = {self.action}", path=f"{self.scope}={self.action}"
        )


class MemExport(MountTool):
    """All Markdown files, or those of a category or source, as an archive for mem_import."""

    category: str | None = None
    source: str | None = None

    def run(self, mount: Mount) -> MountReply:
        text = transfer.export(mount.layout, mount.tree, self.category, self.source)
        return MountReply(text, len(text.encode()))


class MemImport(ChangingTool):
    """Import an archive from mem_export."""

    json_data: str
    strategy: str = Field(
        "skip-existing", description="Or overwrite, which backs up and then removes all other Markdown files."
    )
    dry_run: bool = False

    def run(self, mount: Mount) -> MountReply:
        report, errors = transfer.import_archive(
            mount.layout, mount.tree, self.json_data, self.strategy, self.dry_run
        )
        return MountReply(report, error="; ".join(errors) or None)


TOOLS = (MemoryAbout, MemoryForget, MemoryAutoCreated, MemoryConsent, MemExport, MemImport)
