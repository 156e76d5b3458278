#!/usr/bin/env python3
"""Every relative link in the Markdown files leads to a file, and its anchor to a heading there."""

import os
import pathlib
import re
import tempfile
import unittest
import urllib.parse

TOP = pathlib.Path(__file__).resolve().parents[2]
FENCED_BLOCK = re.compile(r"^ *```.*?^ *```$", re.M | re.S)
CODE_SPAN = re.compile(r"`[^`]*`")
LINK = re.compile(r"\]\(([^)\s]+)\)")
HEADING = re.compile(r"^#+ +(.*)$", re.M)


def pages_under(top):
    for folder, folders, files in os.walk(top):
        if "build.ninja" in files:
            folders.clear()
            continue
        folders[:] = [name for name in folders if name != "node_modules" and name[0] != "."]
        yield from (pathlib.Path(folder, name) for name in files if name.endswith(".md"))


def prose_of(page):
    return FENCED_BLOCK.sub("", page.read_text(encoding="utf-8"))


def anchors_of(page):
    """As GitHub makes them, which numbers a heading that is repeated."""
    anchors = set()
    for heading in HEADING.findall(prose_of(page)):
        anchor = plain = re.sub(r"[^\w\- ]", "", LINK.sub("", heading).lower()).replace(" ", "-")
        repeats = 0
        while anchor in anchors:
            repeats += 1
            anchor = f"{plain}-{repeats}"
        anchors.add(anchor)
    return anchors


def resolves(page, link):
    url = urllib.parse.urlsplit(link)
    if url.scheme:
        return True
    target = page.parent / urllib.parse.unquote(url.path) if url.path else page
    if not target.exists():
        return False
    return not url.fragment or target.suffix != ".md" or url.fragment in anchors_of(target)


def broken_links(top):
    return [
        f"{page.relative_to(top)}: {link}"
        for page in sorted(pages_under(top))
        for link in LINK.findall(CODE_SPAN.sub("", prose_of(page)))
        if not resolves(page, link)
    ]


class Links(unittest.TestCase):
    def test_every_link_resolves(self):
        self.assertIn(TOP / "README.md", pages_under(TOP))
        broken = broken_links(TOP)
        if broken:
            self.fail("these links lead nowhere:\n" + "\n".join(broken))

    def test_a_broken_link_is_noticed(self):
        with tempfile.TemporaryDirectory() as folder:
            top = pathlib.Path(folder)
            (top / "a.md").write_text("# The `.deb`\n## Fix\n## Fix\n```sh\n# comment\n```\n")
            (top / "b.md").write_text(
                "[`a`](a.md#the-deb) [a](a.md#fix-1) [a](https://example.org) `[a](code.md)`\n"
                "[`a`](gone.md) [a](a.md#comment) [a](#fix)\n"
            )
            expected = ["b.md: gone.md", "b.md: a.md#comment", "b.md: #fix"]
            self.assertEqual(broken_links(top), expected)


unittest.main()
