"""The quick reader and the writer of front matter agree with a library that reads YAML 1.2."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ruamel.yaml import YAML

from threadkeep.notes import front_matter, yaml_values

PIECES = [
    *"ab1 :#-,[]{}\"'?&*!|>~\\é\t\x85\u2028",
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
        expected = yaml_values.load_slowly(form % value)
    except ValueError:
        return  # It refuses some valid YAML that libyaml reads, such as a tab within a value.
    assert yaml_values.load(form % value) == expected


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("[no, 1.10, 007, 12:30, 'null', ~]", ["no", "1.10", "007", "12:30", "null", None]),
        ('"\\ud83d\\ude00"', "😀"),
        ("[&a x, &a y, *a]", ["x", "y", "y"]),
        ("a\tb", "a\tb"),
    ],
)
def test_scalars_mean_what_was_typed(text, value):
    assert front_matter.parse(f"k: {text}\n") == {"k": value}


def test_deep_nesting_never_reaches_the_c_stack():
    with pytest.raises(front_matter.BadFrontMatter, match="nests"):
        front_matter.parse("k:\n" + "- " * 30_000)


@settings(max_examples=200)
@given(st.text() | VALUES | st.sampled_from(["no", "1.10", "2026-01-01", "e1", "Null", "\x85\u2028\ufeff"]))
def test_any_text_stays_that_text(text):
    fields = {"title": text, "tags": [text], "conversation": {"peer": text}}
    head = front_matter.updated("", fields)
    assert YAML(typ="safe", pure=True).load(head) == front_matter.parse(head) == fields
