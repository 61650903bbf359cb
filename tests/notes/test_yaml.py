"""The quick reader and the writer of front matter agree with the YAML library."""

from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from threadkeep.notes import front_matter, simple_yaml

PIECES = [
    *"ab1 :#-,[]{}\"'?&*!|>~\\é\t",
    ": ",
    ", ",
    "null",
    "a: b",
    "x y",
    "\n",
    "\n  - ",
    "\n- ",
    "\n  c: ",
    "\nd: ",
]
VALUES = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)


@settings(max_examples=1500)
@given(st.sampled_from(["k: %s\n", "k: a%s\n", "k: [a%s]\n", "k: { a: b%s }\n", "k:\n  - a%s\n"]), VALUES)
def test_quick_reader_never_disagrees(form, value):
    try:
        quick = simple_yaml.load(form % value)
    except simple_yaml.NotSimple:
        return
    assert quick == front_matter.parse_fully(form % value)


@settings(max_examples=200)
@given(st.text() | VALUES | st.sampled_from(["no", "1.10", "2026-01-01", "e1", "Null", "\x85\u2028\ufeff"]))
def test_any_text_stays_that_text(text):
    fields = {"title": text, "tags": [text], "conversation": {"peer": text}}
    head = front_matter.updated("", fields)
    assert YAML(typ="safe", pure=True).load(head) == front_matter.parse(head) == fields
