"""The bundle in the shapes of understory's `/api` routes and of `memory_status`."""

from collections import Counter
from collections.abc import Iterator
from posixpath import basename, dirname

from threadkeep.base.model import Json
from threadkeep.base.settings import Settings
from threadkeep.librarian.concepts import Concept, Concepts, Graph
from threadkeep.librarian.llm import endpoints
from threadkeep.librarian.traces import Trace
from threadkeep.notes import bundle, front_matter
from threadkeep.notes.display import masked
from threadkeep.notes.listing import DEEPEST, RESERVED, is_visible
from threadkeep.notes.note import NO_FRONT_MATTER
from threadkeep.notes.paths import note_path
from threadkeep.tuples import NamedTuple


class _Survey(NamedTuple):
    """What the bundle has besides concepts. `folders` leaves out the root."""

    folders: set[str]
    reserved: list[str]
    symlinks: list[str]


def tree(concepts: Concepts) -> Json:
    survey, mask = _survey(concepts), concepts.masker.mask
    nodes: dict[str, Json] = {path: {"kind": "directory", "children": []} for path in ("/", *survey.folders)}
    nodes |= {path: {"kind": "reserved"} for path in survey.reserved}
    nodes |= {concept.path: {"kind": "concept", **_about(concept)} for concept in concepts}
    for path in sorted(nodes):
        nodes[path] = {"name": mask(basename(path)) or "/", "path": mask(path), **nodes[path]}
        if path != "/":
            nodes[dirname(path)]["children"].append(nodes[path])
    return nodes["/"]


def concept(concepts: Concepts, name: str) -> Json:
    """One concept, index or log in full. For the owner only."""
    folder, _, last = name.rpartition("/")
    is_reserved = last in RESERVED
    path = note_path(f"{folder}/any.md").removesuffix("any.md") + last if is_reserved else concepts[name].path
    stored, mask = bundle.load(concepts.settings, path), concepts.masker.mask
    found = Concept(path, stored.data, stored.modified, concepts.settings.home, concepts.masker)
    text = front_matter.clean_text(stored.data)
    body = text if found.note.fault else front_matter.split(text)[1].removeprefix("\n")
    return {
        "path": path,
        "frontmatter": masked(found.fields, concepts.masker),
        "body": mask(body),
        "raw": mask(text),
    }


def validation(concepts: Concepts, graph: Graph) -> Json:
    survey, mask = _survey(concepts), concepts.masker.mask
    found = [(each.path, *issue) for each in concepts for issue in _issues(each)]
    found += [
        (path, "warning", f"Broken bundle-relative link: {target}") for path, target in graph.broken_links
    ]
    found += [(path, "warning", "It is a symlink, so it is left out") for path in survey.symlinks]
    found += [
        (path, "error", cause) for path, cause in concepts.unreadable.items() if not concepts.is_restricted
    ]
    return {
        "conformant": all(severity != "error" for _, severity, _ in found),
        "conceptCount": len(concepts),
        "directoryCount": len(survey.folders) + 1,
        "issues": [
            {"path": mask(path), "severity": severity, "message": mask(message)}
            for path, severity, message in sorted(found, key=lambda issue: issue[0])
        ],
    }


def status(concepts: Concepts) -> Json:
    report = validation(concepts, graph := concepts.graph())
    errors = [issue for issue in report["issues"] if issue["severity"] == "error"]
    return {
        "conformant": report["conformant"],
        "concepts": len(concepts),
        "directories": report["directoryCount"],
        "types": concepts.types(),
        "errors": errors,
        "warnings": len(report["issues"]) - len(errors),
        "graph": {
            "links": len(graph.links),
            "orphans": len(graph.orphans),
            "brokenLinks": len(graph.broken_links),
            "healthy": graph.is_healthy,
        },
    }


def link_graph(concepts: Concepts) -> Json:
    links = concepts.graph().links
    degrees = Counter(path for link in links for path in link)
    return {
        "nodes": [{"path": each.path, **_about(each), "links": degrees[each.path]} for each in concepts],
        "edges": links,
    }


def trace_summary(trace: Trace) -> Json:
    return {
        "id": trace.id,
        "kind": trace.kind,
        "input": trace.input,
        "startedAt": trace.started_at,
        "durationMs": trace.duration_ms,
        "notation": trace.notation,
        "stepCount": len(trace.steps),
    }


def configuration(settings: Settings) -> Json:
    """The model's settings, but for address and key. It is "" if discovered, and null if there is none."""
    endpoint = endpoints.primary(settings)
    return {
        "model": endpoint and endpoint.model,
        "format": endpoint and endpoint.api,
        "fallbackConfigured": endpoints.fallback(settings) is not None,
    }


def _about(concept: Concept) -> dict[str, str]:
    told = {"type": concept.type, "title": concept.title, "description": concept.description}
    return {name: text for name, text in told.items() if text}


def _issues(concept: Concept) -> Iterator[tuple[str, str]]:
    if concept.note.fault not in (None, NO_FRONT_MATTER):
        yield "error", "Frontmatter is not parseable YAML (spec §9.1)"
        return
    if not concept.type:
        yield "error", 'Missing non-empty "type" frontmatter field (spec §9.2)'
    for name in ("title", "description"):
        if not concept.note.fields.get(name):
            yield "warning", f'Missing recommended "{name}" field'


def _survey(concepts: Concepts) -> _Survey:
    survey = _Survey(folders=set(), reserved=[], symlinks=[])
    for path in concepts.by_path:
        while (path := dirname(path)) != "/":
            survey.folders.add(path)
    if concepts.is_restricted:
        return survey
    for item in bundle.contents(concepts.settings, lambda path: is_visible(basename(path)), lambda *_: None):
        if item.is_symlink:
            survey.symlinks.append(item.path)
        elif item.is_folder and item.path.count("/") <= DEEPEST:
            survey.folders.add(item.path)
        elif basename(item.path) in RESERVED:
            survey.reserved.append(item.path)
    return survey
