"""Ways to turn a history into a file that must be refused."""

import random

from harness.history import sql


def make_newer(path):
    sql(path, "PRAGMA user_version = 3")


def make_foreign(path):
    path.unlink()
    sql(path, "CREATE TABLE recipes (name)")


def make_text(path):
    path.write_text("time,metric,value\n" * 100)


def cut_short(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def overwrite_pages(path):
    content = path.read_bytes()
    page = int.from_bytes(content[16:18])
    path.write_bytes(content[:page] + random.Random(2).randbytes(len(content) - page))
