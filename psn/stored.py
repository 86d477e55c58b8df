"""The mark on classes whose fitted state a store may hold."""


class Stored:
    """An object that is wholly described by its public attributes, which `psn.store.types` lists.

    They must be arrays, tables, JSON values or other such objects. Attributes whose names begin with
    an underscore are caches and are not saved.
    """


def is_ours(cls: type) -> bool:
    """Whether a store can hold instances of this class as plain data. A plugin's subclass is not psn's own."""
    return issubclass(cls, Stored) and cls.__module__.startswith("psn.")
