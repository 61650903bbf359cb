"""`typing.NamedTuple`, but each class is completed when it is first used.

Completing one compiles its constructor. A hook or a search defines about ninety and uses a third of them,
and the rest would be a tenth of its run time. Public types use `typing`'s, as `dir` and `inspect` would find
these incomplete.
"""

from collections import namedtuple
from typing import TYPE_CHECKING

__all__ = ["NamedTuple"]

if TYPE_CHECKING:
    from typing import NamedTuple
else:

    class _Deferred:
        """An attribute that is asked of a class before it has any instance."""

        def __set_name__(self, owner, name):
            self._name = name

        def __get__(self, instance, owner):
            if owner is NamedTuple:
                raise AttributeError(self._name)
            fields, body = owner.__annotations__, owner._body
            defaults = [body[field] for field in fields if field in body]
            made = vars(namedtuple(owner.__name__, fields, defaults=defaults))
            # The deferred ones come last, so that no other thread meets half a class.
            for name in sorted(made, key=vars(NamedTuple).__contains__):
                if name in fields or name not in body:
                    setattr(owner, name, made[name])
            return getattr(owner, self._name)

    class _Slotted(type):
        def __new__(cls, name, bases, body):
            body["__slots__"] = ()
            return super().__new__(cls, name, bases, {**body, "_body": body})

    class NamedTuple(tuple, metaclass=_Slotted):
        __new__, __match_args__, _make, _fields, _field_defaults = (_Deferred() for _ in range(5))
