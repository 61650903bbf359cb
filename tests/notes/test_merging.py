"""Comparing and merging lines."""

import random
from functools import cache

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from threadkeep.notes.merging import changed_lines, merged

LINES = st.lists(st.sampled_from(["", "a", "b", "c", "- item"]), max_size=14)


def applied(old, changes):
    lines = list(old)
    for start, end, new in reversed(changes):
        lines[start:end] = new
    return lines


@settings(max_examples=400)
@given(LINES, LINES)
def test_the_changes_lead_from_old_to_new_and_are_the_fewest(old, new):
    @cache
    def common(x, y):
        if x == len(old) or y == len(new):
            return 0
        return 1 + common(x + 1, y + 1) if old[x] == new[y] else max(common(x + 1, y), common(x, y + 1))

    changes = changed_lines(old, new)
    assert applied(old, changes) == new
    assert sum(end - start for start, end, _ in changes) == len(old) - common(0, 0)


def test_a_shuffled_text_is_one_change_between_its_common_ends():
    old = list(map(str, range(3000)))
    new = old[:10] + random.Random(1).sample(old[10:-10], 2980) + old[-10:]
    assert changed_lines(old, new) == [(10, 2990, new[10:-10])]


@given(LINES.map("\n".join), LINES.map("\n".join))
def test_one_side_s_change_is_taken_as_it_is(base, changed):
    for ours, theirs in ((base, changed), (changed, base), (changed, changed)):
        assert merged(base, ours, theirs) == (changed, False)


@pytest.mark.parametrize(
    ("ours", "theirs", "result", "clashes"),
    [
        ("A b c", "a B c", "A B c", False),
        ("a x b c", "a B c", "a x B c", False),
        ("b c", "a b c d", "b c d", False),
        ("a b c x", "A b c y", "A b c x", True),
        ("a c", "a B c", "a c", True),
        ("a x b c", "c", "a x b c", True),
    ],
)
def test_two_sides_changes_are_joined_unless_they_meet(ours, theirs, result, clashes):
    base, ours, theirs, result = (text.replace(" ", "\n") for text in ("a b c", ours, theirs, result))
    assert merged(base, ours, theirs) == (result, clashes)
