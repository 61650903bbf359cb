"""Our `NamedTuple` does what `typing`'s does, whichever way a class is first used."""

import pickle

import msgspec
import pytest

from threadkeep.tuples import NamedTuple


class Stored(NamedTuple):
    name: str


def defined():
    class Span(NamedTuple):
        """Its own docstring."""

        first: int
        count: int = 1  # Also a method of tuples.

        @property
        def last(self):
            return self.first + self.count - 1

    return Span


@pytest.mark.parametrize(
    "first_use",
    [
        lambda kind: kind(3),
        lambda kind: kind(count=1, first=3),
        lambda kind: kind._make([3, 1]),
        lambda kind: msgspec.json.decode(b"[3]", type=kind),
    ],
)
def test_it_is_whole_after_any_first_use(first_use):
    span = first_use(kind := defined())
    assert (span, span.last, span._replace(count=2).last) == ((3, 1), 3, 4)
    assert span._asdict() == {"first": 3, "count": 1} and repr(span) == "Span(first=3, count=1)"
    assert kind.__doc__ == "Its own docstring." and not hasattr(span, "__dict__")


def test_a_class_describes_itself_before_it_has_an_instance():
    assert defined()._fields == defined().__match_args__ == ("first", "count")
    assert defined()._field_defaults == {"count": 1}
    with pytest.raises(TypeError, match="first"):
        defined()()


def test_it_can_be_pickled():
    assert pickle.loads(pickle.dumps(Stored("a"))).name == "a"
