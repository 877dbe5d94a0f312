"""Which build of the adapter is measured."""

from unittest import mock

from rig import adapter


def program():
    return adapter.BINARY.absolute()


def using(other):
    """A context manager. Whatever starts the adapter meanwhile starts `other`."""
    return mock.patch.object(adapter, "BINARY", other)
