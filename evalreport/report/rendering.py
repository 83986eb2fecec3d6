"""A page through the templates, to HTML and Markdown."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass, is_dataclass
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import jinja2
from jinja2.sandbox import SandboxedEnvironment
from markupsafe import Markup

from evalreport.config.paths import bundled
from evalreport.errors import EvalReportError
from evalreport.figures import canvas
from evalreport.report.page import Page, Paragraph, Remarks
from evalreport.text import is_formula, printable
from evalreport.wording.catalogue import Wording

# What Markdown or GitHub would act on: inline syntax, the start of a link, and the start of a block.
_MARKDOWN = re.compile(
    r"[\\`*\[\]<>|~&$#]|(?<![^\W_])_|_(?![^\W_])|:(?=//|\w+:(?!\d))|(?<=www)\.|^[-+=]|(?<=\d)[.)](?= )"
)


def markdown_text(value: Any) -> Any:
    if not isinstance(value, str) or isinstance(value, Markup):
        return value
    text = printable(value).strip()

    def escape(found: re.Match[str]) -> str:
        is_harmless = (
            found[0] in ".)"
            and found.start()
            and text[found.start() - 1] != "w"
            and not text[: found.start()].isdigit()
        )
        return found[0] if is_harmless or (found[0] in "+-" and text[1:2].isdigit()) else "\\" + found[0]

    # A backslash does not stop GitHub from linking an address, but a comment does.
    return _MARKDOWN.sub(escape, text).replace("@", "@<!-- -->")


def _emphasised(parts: list[tuple[str, bool]]) -> Markup:
    """A paragraph as Markdown, with its names in bold."""
    written = ""
    for text, is_name in parts:
        text = printable(text)
        escaped = markdown_text(text)
        if is_name:
            # Beside punctuation, or right after other asterisks, asterisks may not count as emphasis.
            is_safe = escaped[:1].isalnum() and escaped[-1:].isalnum() and not written.endswith("*")
            escaped = f"**{escaped}**" if is_safe else f"<strong>{escaped}</strong>"
        written += text.replace(text.strip(), escaped, 1)
    return Markup(written.strip())


def _inert(text: str) -> str:
    """An unseen word joiner keeps a name from running as a formula when its table is pasted into a spreadsheet."""
    return "\u2060" + text if is_formula(text) else text


def _longest_word(text: str) -> int:
    """In letters. A line may break after a hyphen, and anywhere in Japanese."""
    return max(map(len, re.split(r"[\s\-\u3000-\u9fff]", text)))


def _html_text(value: Any) -> Any:
    if not isinstance(value, str) or isinstance(value, Markup):
        return value
    return "\n".join(map(printable, value.split("\n")))


@dataclass(frozen=True)
class Drawn:
    """An image as the templates see it."""

    source: str
    path: Markup | None
    width: int
    height: int


def draw_images(page: Page, formats: Sequence[str] = ()) -> dict[str, dict[str, bytes]]:
    with canvas.house_style():
        return {image.name: canvas.save(image.draw, formats) for image in page.images()}


def _drawn(svg: bytes, path: str | None) -> Drawn:
    size = re.search(rb'viewBox="0 0 ([\d.]+) ([\d.]+)"', svg)
    assert size is not None
    width, height = (round(float(points) * 96 / 72) for points in size.groups())
    return Drawn(
        "data:image/svg+xml;base64," + base64.b64encode(svg).decode(), Markup(path) if path else None, width, height
    )


class _Sandbox(SandboxedEnvironment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        """What `_plain` made holds only data, and checking each field of each cell would double the time."""
        if type(obj) is SimpleNamespace and attribute in vars(obj):
            return vars(obj)[attribute]
        return super().getattr(obj, attribute)


def _plain(value: Any, language: str, ids: set[str]) -> Any:
    """A copy that holds data alone, so that a template can call nothing of ours."""
    if isinstance(value, list | tuple):
        return [_plain(item, language, ids) for item in value]
    if isinstance(value, str | int | None) or not is_dataclass(value):
        return value
    data = {name: _plain(item, language, ids) for name, item in vars(value).items() if not callable(item)}
    if isinstance(value, Paragraph):
        data["parts"] = value.parts(language)
    if isinstance(value, Remarks):
        data["evidence"] = {title: target for title, target in value.evidence.items() if target in ids}
    return SimpleNamespace(**data, kind=getattr(value, "kind", None))


def _environment(kind: str, templates: Path | None = None) -> _Sandbox:
    default = jinja2.FileSystemLoader(bundled("templates"))
    own = [] if templates is None else [jinja2.FileSystemLoader(templates)]
    environment = _Sandbox(
        loader=jinja2.ChoiceLoader([*own, default, jinja2.PrefixLoader({"default": default})]),
        autoescape=kind == "html",
        finalize=_html_text if kind == "html" else markdown_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "printable": printable,
        "inert": _inert,
        "emphasised": _emphasised,
        "longest_word": _longest_word,
    }
    return environment


_bundled_environment = cache(_environment)  # it keeps what it has compiled


def render(
    page: Page,
    images: dict[str, dict[str, bytes]],
    kind: str,
    templates: Path | None = None,
    folder: str | None = "figures",
    *,
    layout: str = "report",
) -> str:
    """`kind` is "html" or "md". Markdown links its images in `folder`, and leaves them out if that is None."""
    if templates is not None and not templates.is_dir():
        raise EvalReportError(f"{templates}: there is no such folder of templates.")
    environment = _bundled_environment(kind) if templates is None else _environment(kind, templates)
    drawn = {name: _drawn(saved["svg"], folder and f"{folder}/{name}.svg") for name, saved in images.items()}
    data, say = _plain(page, page.language, page.ids()), Wording(page.language)
    words = {name: say(f"script.{name}") for name in ("copy", "copied", "close", "index", "summary")}
    try:
        text = environment.get_template(f"{layout}.{kind}.j2").render(page=data, images=drawn, words=words)
        text.encode()  # a template can spell a character that no file can hold
    except Exception as error:
        if templates is None:
            raise
        where = f"{error.filename}, line {error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else templates
        fix = 'To build on a bundled template, extend "default/<name>"' if isinstance(error, RecursionError) else None
        raise EvalReportError(
            f"{where}: the template failed ({type(error).__name__}: {error}). {fix or 'Mend it, or leave it out'}."
        ) from None
    return text
