"""Chooses the plugin that opens a file."""

PATTERNS = {
    "archive": (".tar", ".tar.gz", ".zip"),
    "compressed": (".gz", ".xz"),
    "image": (".png", ".jpg"),
    "text": (".txt", ".md"),
}


def plugin_for(name: str, disabled: frozenset[str] = frozenset()) -> str | None:
    """The first plugin in PATTERNS that takes the name."""
    for plugin in PATTERNS.keys() - disabled:
        if name.endswith(PATTERNS[plugin]):
            return plugin
    return None
