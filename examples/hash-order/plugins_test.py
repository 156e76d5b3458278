"""A name that two plugins take goes to the first."""

from plugins import plugin_for

assert plugin_for("notes.txt") == "text"
assert plugin_for("notes.txt", frozenset({"text"})) is None
assert plugin_for("backup.tar.gz") == "archive", plugin_for("backup.tar.gz")
