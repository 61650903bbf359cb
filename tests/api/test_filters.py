"""Whatever is not built from the table of filters must keep up with it."""

import inspect

from threadkeep import Memory
from threadkeep.search.filters import FILTERS, LISTING_FILTERS, Filters


def test_the_table_has_a_row_for_each_field():
    assert sorted(each.name for each in FILTERS) == sorted(Filters._fields)


def test_memory_takes_each_filter():
    for method, offered in ((Memory.search, FILTERS), (Memory.sessions, LISTING_FILTERS)):
        assert {each.name for each in offered} <= inspect.signature(method).parameters.keys()
