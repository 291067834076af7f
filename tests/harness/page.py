"""An HTML report, as a parser sees it."""

from html.parser import HTMLParser
from pathlib import Path


class Page(HTMLParser):
    """Asserts that the page is self-contained: it loads nothing and runs nothing."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self.tags: list[str] = []
        self.text = ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        assert tag not in {"script", "link", "img", "iframe"}
        for name, value in attrs:
            assert name not in {"src", "href"}
            assert name != "d" or not {"n", "i"} & set(value or ""), "a plot holds nan or inf"
        self.tags.append(tag)

    def handle_data(self, data: str) -> None:
        self.text += data
