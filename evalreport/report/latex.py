"""Paragraphs and tables as LaTeX that needs no package."""

import re
import unicodedata
from dataclasses import replace
from itertools import groupby

from evalreport.report.cells import in_parts
from evalreport.report.page import Cell, Paragraph, Section, Table, unfolded
from evalreport.text import is_wide, printable
from evalreport.wording.catalogue import Wording

_MOST_ROWS = 22  # of two lines each: a table does not break across pages
_MATH = {
    "★": "star",
    "☆": "diamond",
    "≈": "approx",
    "↑": "uparrow",
    "↓": "downarrow",
    "←": "leftarrow",
    "→": "rightarrow",
    "×": "times",
    "†": "dagger",
    "‡": "ddagger",
    "±": "pm",
    "·": "cdot",
    "≤": "leq",
    "≥": "geq",
    "≠": "neq",
    "∞": "infty",
    "√": "surd",
    "✓": "surd",
    "✗": "times",
    "▼": "bigtriangledown",
    "▲": "bigtriangleup",
    "◆": "diamondsuit",
    "λ": "lambda",
    "µ": "mu",
    **{letter: unicodedata.name(letter).split()[-1].lower() for letter in "αβγδεζηθικμνξπρστυφχψω"},
    **{letter: unicodedata.name(letter).split()[-1].title() for letter in "ΓΔΘΞΠΣΦΨΩ"},
}
_SPELLINGS = {
    **{letter: rf"$\{name}$" for letter, name in _MATH.items()},
    **{letter: "\\" + letter for letter in "#$%&_{}"},
    # Braces keep these from joining into a ligature, or from being read as part of the \\ that ends a row.
    **{letter: "{" + letter + "}" for letter in "[]*-'"},
    **{letter: f"${letter}$" for letter in "<>|"},
    **{letter: rf"\textsuperscript{{{digit}}}" for digit, letter in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")},
    **{letter: f"$_{digit}$" for digit, letter in enumerate("₀₁₂₃₄₅₆₇₈₉")},
    "⁻": "$^-$",
    "−": "$-$",
    "–": "{--}",
    "—": "{---}",
    "…": r"\dots{}",
    "\xa0": "~",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    '"': r"\texttt{\char34}",
    "`": "{}`{}",
    "“": "{}``",
    "”": "''{}",
    "‘": "{}`{}",
    "’": "{'}",
    "£": r"\pounds{}",
    "€": r"\texteuro{}",
    "¥": r"\textyen{}",
    "§": r"\S{}",
    "°": r"$^\circ$",
    "ß": r"\ss{}",
    "æ": r"\ae{}",
    "ø": r"\o{}",
    "Ø": r"\O{}",
    "ł": r"\l{}",
    "Ł": r"\L{}",
}
_ACCENTED = re.compile("[A-Za-z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]")
_OTHER_SCRIPT = r"\otherscript"
# pdfLaTeX stops at a letter that it has no font for, so there it prints the letter's code.
_DEFINITION = rf"\providecommand{{{_OTHER_SCRIPT}}}[2]{{\ifdefined\Umathchar#1\else#2\fi}}"


def _spelling(letter: str, language: str) -> str | None:
    if letter in _SPELLINGS:
        return _SPELLINGS[letter]
    is_japanese = language == "ja" and (is_wide(letter) or letter in "※")
    return (
        letter if letter.isascii() or is_japanese or _ACCENTED.fullmatch(unicodedata.normalize("NFD", letter)) else None
    )


def _escaped(text: str, language: str) -> str:
    written = ""
    letters = unicodedata.normalize("NFC", printable(text))
    for is_known, run in groupby(letters, lambda letter: _spelling(letter, language) is not None):
        part = "".join(run)
        if is_known:
            written += "".join(_spelling(letter, language) or "" for letter in part)
        else:
            codes = "".join(f"(U+{ord(letter):04X})" for letter in part)
            written += f"{_OTHER_SCRIPT}{{{part}}}{{{codes}}}"
    return written


def _table(table: Table, language: str) -> list[str]:
    def value(cell: Cell) -> str:
        text = _escaped(cell.text, language)
        return (_escaped(f"{cell.mark} ", language) if cell.mark else "") + (
            rf"\textbf{{{text}}}" if cell.strong else text
        )

    def detail(cell: Cell) -> str:
        return cell.detail and rf"{{\scriptsize ({_escaped(cell.detail, language)})}}"

    rows = []
    for row in table.rows:
        rows.append(" & ".join(map(value, row)) + r" \\")
        if any(cell.detail for cell in row):
            rows.append(" & ".join(map(detail, row)) + r" \\")
    columns = ("l" * table.text_columns).ljust(len(table.headers), "r")
    headers = " & ".join(_escaped(header, language) for header in table.headers) + r" \\"
    body = [r"\hline", headers, r"\hline", *rows, r"\hline"]
    note = ["", rf"{{\footnotesize {_escaped(table.note, language)}\par}}"] if table.note else []
    opening = rf"\noindent{{\small\begin{{tabular}}{{@{{}}{columns}@{{}}}}"
    title = [rf"\noindent\textbf{{{_escaped(table.title, language)}}}\par\nobreak"] if table.title else []
    return [*title, opening, *body, r"\end{tabular}}\par\medskip", *note]


def _paragraph(paragraph: Paragraph, language: str) -> str:
    text = "".join(
        rf"\textbf{{{_escaped(part, language)}}}" if is_name else _escaped(part, language)
        for part, is_name in paragraph.parts(language)
    )
    return rf"{{\footnotesize {text}\par}}" if paragraph.tone == "quiet" else text


def latex(sections: list[Section], say: Wording) -> str:
    lines = []
    for section in sections:
        lines += ["", rf"\subsection*{{{_escaped(section.title, say.language)}}}"]
        for block in unfolded(section.blocks):
            if isinstance(block, Table):
                *parts, last = map(list, in_parts(block.rows, _MOST_ROWS))
                for part in (*(replace(block, rows=rows, note="") for rows in parts), replace(block, rows=last)):
                    lines += ["", *_table(part, say.language)]
            elif isinstance(block, Paragraph):
                lines += ["", _paragraph(block, say.language)]
    definition = [_DEFINITION] if any(_OTHER_SCRIPT + "{" in line for line in lines) else []
    return "\n".join([f"% {say('excerpt.latex')}", *definition, *lines, ""])
