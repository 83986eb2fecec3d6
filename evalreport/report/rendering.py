"""A page through the templates, to HTML and Markdown."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
from jinja2.sandbox import SandboxedEnvironment
from markupsafe import Markup

from evalreport.config.paths import bundled
from evalreport.errors import EvalReportError
from evalreport.figures import canvas
from evalreport.report.page import Page
from evalreport.text import printable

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


def render(
    page: Page,
    images: dict[str, dict[str, bytes]],
    kind: str,
    templates: Path | None = None,
    folder: str | None = "figures",
) -> str:
    """`kind` is "html" or "md". Markdown links its images in `folder`, and leaves them out if that is None."""
    if templates is not None and not templates.is_dir():
        raise EvalReportError(f"{templates}: there is no such folder of templates.")
    default = jinja2.FileSystemLoader(bundled("templates"))
    own = [] if templates is None else [jinja2.FileSystemLoader(templates)]
    environment = SandboxedEnvironment(
        loader=jinja2.ChoiceLoader([*own, default, jinja2.PrefixLoader({"default": default})]),
        autoescape=kind == "html",
        finalize=_html_text if kind == "html" else markdown_text,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["printable"] = printable
    drawn = {name: _drawn(saved["svg"], folder and f"{folder}/{name}.svg") for name, saved in images.items()}
    try:
        return environment.get_template(f"report.{kind}.j2").render(page=page, images=drawn)
    except (jinja2.TemplateError, RecursionError, TypeError, ValueError, ArithmeticError) as error:
        if templates is None:
            raise
        where = f"{error.filename}, line {error.lineno}" if isinstance(error, jinja2.TemplateSyntaxError) else templates
        hint = ' To build on a bundled template, extend "default/<name>".' if isinstance(error, RecursionError) else ""
        raise EvalReportError(f"{where}: the template failed ({type(error).__name__}: {error}).{hint}") from None
