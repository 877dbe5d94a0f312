"""What a reader finds in a report's page or table."""

import html
import re
from html.parser import HTMLParser
from typing import NamedTuple

WIDTH, HEIGHT = 1000, 100  # Of each chart's viewBox.


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.attributes, self.text = [], [], ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += [name for name, _ in attributes]

    def handle_data(self, data):
        self.text += data


class Chart(NamedTuple):
    title: str
    top: float  # The value at its upper edge.
    darkest: str | None  # Of its heat map.
    paths: dict  # By class.

    def at(self, layer, part):
        """What a layer shows at that part of the period, from 0 to 1, or None."""
        number = r"(-?[\d.]+)"
        step = rf"[ML]{number} (?:-?\d+V)?{number}H{number}"
        for left, y, right in re.findall(step, self.paths.get(layer, "")):
            if float(left) <= part * WIDTH < float(right):
                return round(self.top * (1 - float(y) / HEIGHT), 1)
        return None

    def is_marked(self, part):
        return self.at("marks", part) is not None


def charts(page):
    found = []
    for section in page.split("<h2>"):
        if "<svg" in section:
            darkest = re.search("the darkest is (.*?)<", section)
            found.append(
                Chart(
                    title=html.unescape(section.partition("<small>")[0].strip()),
                    top=float(re.search(r">0 to ([\d.]+)", section)[1]),
                    darkest=darkest and darkest[1],
                    paths=dict(re.findall(r'<path class="(\w+)" d="(.*?)"', section)),
                )
            )
    return found


def page_table(page):
    """The rows of the first table, each a mapping in the columns' order."""
    table = re.search("<table.*?</table>", page, re.DOTALL)[0]
    header, *rows = (
        [html.unescape(cell) for cell in re.findall("<t[hd]>(.*?)</t[hd]>", row)]
        for row in re.findall("<tr>.*?</tr>", table)
    )
    return [dict(zip(header, row, strict=True)) for row in rows]


def text_table(text):
    """The same for a terminal."""
    lines = text.split("\n\n")[1].splitlines()
    header, *rows = (re.split(r"\s{2,}", line.strip()) for line in lines if "  " in line)
    return [dict(zip(header, row, strict=True)) for row in rows]
