"""What a page is made of. All text is plain; each format escapes it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar

from evalreport.figures.canvas import Draw


@dataclass(frozen=True)
class Paragraph:
    kind: ClassVar[str] = "paragraph"
    text: str
    tone: str = "plain"  # or "lead" or "quiet"
    names: tuple[str, ...] = ()  # these stand out wherever the text has them


@dataclass(frozen=True)
class Remarks:
    kind: ClassVar[str] = "remarks"
    items: list[tuple[str, str]]  # a title and its text
    evidence: dict[str, str] = field(default_factory=dict)  # for a title, the id of the section that shows it


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""
    mark: str = ""
    strong: bool = False
    quiet: bool = False
    colour: str | None = None
    link: str | None = None


@dataclass(frozen=True)
class Table:
    kind: ClassVar[str] = "table"
    headers: list[str]
    rows: list[list[Cell]]
    title: str = ""
    note: str = ""
    text_columns: int = 1  # the columns after these hold numbers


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


Block = Paragraph | Remarks | Table | Gallery | Details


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

    def images(self) -> Iterator[Image]:
        def within(blocks: list[Block]) -> Iterator[Image]:
            for block in blocks:
                if isinstance(block, Details):
                    yield from within(block.blocks)
                elif isinstance(block, Gallery):
                    yield from (image for figure in block.figures for image in figure.images)

        for section in (*self.summary, *self.sections):
            yield from within(section.blocks)


def gallery(name: str, alt: str, draw: Draw, caption: str) -> Gallery:
    return Gallery([Figure([Image(name, alt, draw)], caption)])
