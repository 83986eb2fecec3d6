"""What a page is made of. All text is plain; each format escapes it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, ClassVar

from evalreport.figures.canvas import Draw
from evalreport.wording.catalogue import Wording

# Japanese sets no spaces, so there a word ends where the script changes.
_SCRIPTS = (r"[^\W\u3000-\u9fff]", "[ぁ-ゖ]", "[ァ-ヺー]", "[一-鿿]")


def _as_whole_word(name: str) -> str:
    """A pattern that finds the name, but not within a longer word or a number."""
    before = "".join(f"(?<!{script})(?<!{script}[-.,'])" for script in _SCRIPTS if re.match(script, name[0]))
    after = "".join(f"(?![-.,]?{script}|%)" for script in _SCRIPTS if re.match(script, name[-1]))
    return before + re.escape(name) + after


def _is_ordinary_word(found: re.Match[str], language: str) -> bool:
    """Whether a message has this word between the same neighbours, as it has the article in "shows a gap"."""
    before = re.findall(r"\w+ $|$", found.string[: found.start()])[0]
    after = re.findall(r"^\W{0,2}\w*", found.string[found.end() :])[0]
    phrase = re.compile((r"\b" if before else r"(?<!\w)(?<!\w )") + re.escape(before + found[0] + after) + r"(?!\w)")
    return bool(before or after) and any(map(phrase.search, Wording(language).messages.values()))


@dataclass(frozen=True)
class Paragraph:
    kind: ClassVar[str] = "paragraph"
    text: str
    tone: str = "plain"  # or "lead" or "quiet"
    names: tuple[str, ...] = ()  # these stand out wherever the text has them

    def parts(self, language: str) -> list[tuple[str, bool]]:
        """The text in pieces, each with whether it is one of the names."""
        names = sorted(filter(str.strip, self.names), key=len, reverse=True)
        parts, start = list[tuple[str, bool]](), 0
        for found in re.finditer("|".join(map(_as_whole_word, names)), self.text) if names else ():
            if not _is_ordinary_word(found, language):
                parts += [(self.text[start : found.start()], False), (found[0], True)]
                start = found.end()
        return [*parts, (self.text[start:], False)]


@dataclass(frozen=True)
class Remarks:
    kind: ClassVar[str] = "remarks"
    items: list[tuple[str, str]]  # a title and its text
    evidence: dict[str, str] = field(default_factory=dict)  # for a title, the id of the section or table that shows it


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""
    mark: str = ""
    strong: bool = False
    quiet: bool = False
    colour: str | None = None
    link: str | None = None
    alarm: bool = False  # tints the cell
    rest: str = ""  # of a long text, a click away


@dataclass(frozen=True)
class Table:
    kind: ClassVar[str] = "table"
    headers: list[str]
    rows: list[list[Cell]]
    title: str = ""
    note: str = ""
    text_columns: int = 1  # the columns after these hold numbers
    id: str = ""  # for a link to it
    sortable: bool = True  # not if a row's meaning depends on the rows above it


@dataclass(frozen=True)
class Image:
    name: str
    alt: str
    draw: Draw


@dataclass(frozen=True)
class Figure:
    images: list[Image]
    caption: str


@dataclass(frozen=True)
class Gallery:
    """Figures that sit side by side where there is room."""

    kind: ClassVar[str] = "gallery"
    figures: list[Figure]


@dataclass(frozen=True)
class Details:
    kind: ClassVar[str] = "details"
    summary: str
    blocks: list["Block"]
    id: str = ""


@dataclass(frozen=True)
class Heading:
    """Of a section that lies within a fold."""

    kind: ClassVar[str] = "heading"
    text: str
    id: str


@dataclass(frozen=True)
class Sliders:
    """Confusion matrices that follow a threshold. Only the page's script shows them."""

    kind: ClassVar[str] = "sliders"
    data: dict[str, Any]


Block = Paragraph | Remarks | Table | Gallery | Details | Heading | Sliders


def unfolded(blocks: list[Block]) -> Iterator[Block]:
    for block in blocks:
        yield block
        if isinstance(block, Details):
            yield from unfolded(block.blocks)


@dataclass(frozen=True)
class Section:
    id: str
    title: str
    blocks: list[Block]
    alarm: bool = False


@dataclass(frozen=True)
class Page:
    language: str
    title: str
    subtitle: str
    footer: str
    contents_title: str
    description: str = ""
    summary: list[Section] = field(default_factory=list)  # what comes before the table of contents
    sections: list[Section] = field(default_factory=list)

    def blocks(self) -> Iterator[Block]:
        """All of them, the folded ones too."""
        for section in (*self.summary, *self.sections):
            yield from unfolded(section.blocks)

    def ids(self) -> set[str]:
        """What a link may lead to."""
        ids = {block.id for block in self.blocks() if isinstance(block, Table | Details | Heading)}
        return ids | {section.id for section in (*self.summary, *self.sections)}

    def images(self) -> Iterator[Image]:
        for block in self.blocks():
            if isinstance(block, Gallery):
                yield from (image for figure in block.figures for image in figure.images)


def gallery(name: str, alt: str, draw: Draw, caption: str) -> Gallery:
    return Gallery([Figure([Image(name, alt, draw)], caption)])
