"""What people really put in a query finds what history has."""

import pytest
from agents import Claude
from helpers import holders, repository, snippets

from threadkeep import NotFound

HASH = "5d41402abc4b2a76b9719d911017c592ae06e3f1"
FILLER = " ".join(f"filler{number}" for number in range(400))


@pytest.mark.parametrize("kept", [7, 9, 40])
def test_a_hash_is_found_at_any_length(home, searcher, kept):
    wanted = Claude(home).assistant(f"{'So much for that. ' * 30}Reverted {HASH[:kept]} on main.")
    Claude(home).assistant("Reverted 5d4f00d on main.")
    searcher.sync()
    for asked in (4, 7, 8, 12, 40):
        (hit,) = searcher.search(HASH[:asked].upper())
        assert hit.session == wanted.id and HASH[:kept] in hit.snippet


def test_a_star_finds_the_words_that_begin_so(home, searcher):
    for text in ("kubectl hangs", "the kubelet restarted", "minikube is slow", "it hangs"):
        Claude(home).user(text)
    searcher.sync()
    assert sorted(snippets(searcher, "kube*")) == ["kubectl hangs", "the kubelet restarted"]
    assert snippets(searcher, "kube* hangs")[0] == "kubectl hangs"
    assert snippets(searcher, "**kube**") == []
    assert snippets(searcher, "x" * 5000 + "*") == snippets(searcher, "𐐨" * 300 + "*") == []


def test_a_phrase_that_nothing_has_falls_back_to_its_words(home, searcher):
    Claude(home).user("permission denied for relation orders")
    searcher.sync()
    hits = searcher.search('permission denied for table "invoices"')
    assert [hit.snippet for hit in hits] == ["permission denied for relation orders"]
    assert "quoted phrase" in hits.warnings[0]
    assert searcher.search('"permission denied" invoices').warnings == []
    assert searcher.search('"walrus tusks"') == searcher.search('"walrus tusks"').warnings == []


def test_a_pasted_text_is_searched_by_its_telling_terms_whatever_its_quotes(home, searcher):
    wanted = Claude(home).assistant("The ledger deadlocks when two refunds run at once.")
    Claude(home).user("It says unknown option.")
    searcher.sync()
    hits = searcher.search(
        f'Stuck\nIt says "unknown option".\n{FILLER}\nRefunds deadlock the ledger. Two refunds!'
    )
    assert hits[0].session == wanted.id and hits.warnings == []


def test_a_log_of_any_length_is_read_from_stdin(home, cli):
    wanted = Claude(home).assistant("ECONNREFUSED means that the database is down.")
    log = "compiling ünïcode\n" * 5000 + "connect ECONNREFUSED\n"
    assert [hit["session"] for hit in cli.json("search", "-", input=log)["hits"]] == [wanted.id]
    assert "nothing to search for" in cli("search", "-", input="", status=2).stderr


def test_an_unknown_project_is_named_with_the_nearest(home, memory):
    Claude(home, cwd=str(repository(home / "bakery"))).user("the oven timer")
    memory.sync()
    for found in (memory.search("oven", project="bakrey"), memory.sessions(project="bakrey")):
        assert found.warnings == [
            f"This machine has no history of a project called 'bakrey'. The nearest is {home}/bakery."
        ]
    assert "threadkeep projects" in memory.search("oven", project="zoo").warnings[0]
    assert memory.search("walrus", project="bakery").warnings == []


def test_a_ref_names_its_session_except_for_forgetting(home, memory):
    wanted = Claude(home).user("the oven timer").assistant("The carts wait.")
    Claude(home).user("carts again")
    memory.sync()
    ref = memory.search("oven")[0].ref
    assert holders(memory, "carts", session=ref) == holders(memory, "carts", family=ref) == [wanted.id]
    assert [session.id for session in memory.family(ref)] == [wanted.id]
    with pytest.raises(NotFound):
        memory.forget(ref)
