"""A run's summary in the terminal, from the same blocks as the report."""

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from evalreport.report.briefing import briefing
from evalreport.report.gates import gates
from evalreport.report.opening import data_line, headline, row_names
from evalreport.report.page import Block, Cell, Paragraph, Remarks, Table
from evalreport.text import printable
from evalreport.wording.sets_view import AnyView

_NAME_WIDTH = 30
_VALUE_WIDTH = 15


def _text(cell: Cell) -> Text:
    style = "bold" if cell.strong else "dim" if cell.quiet else ""
    text = Text(printable(f"{cell.mark} {cell.text}".strip()), style)
    return text.append(f"\n{printable(cell.detail)}", "not bold dim") if cell.detail else text


def _say(console: Console, text: Text) -> None:
    """Rich breaks lines at spaces, which leaves Japanese ragged. The terminal breaks it anywhere."""
    console.print(text, soft_wrap="。" in text.plain)


def _show(console: Console, block: Block) -> None:
    if isinstance(block, Paragraph):
        style = {"lead": "bold", "quiet": "dim"}.get(block.tone, "")
        _say(console, Text(printable(block.text), style))
    elif isinstance(block, Remarks):
        for title, text in block.items:
            _say(console, Text.assemble((f"! {title}: ", "yellow"), printable(text)))
    elif isinstance(block, Table):
        if block.title:
            console.print(Text(f"\n{printable(block.title)}", "bold"))
        table = RichTable(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
        for index, header in enumerate(block.headers):
            is_text = index < block.text_columns
            table.add_column(Text(printable(header)), justify="left" if is_text else "right", overflow="fold")
        for row in block.rows:
            table.add_row(*map(_text, row))
        console.print(table)
        if block.note:
            _show(console, Paragraph(block.note, "quiet"))


def show_summary(console: Console, view: AnyView) -> None:
    console.print(Text(printable(view.findings.title or view.say("page.title")), "bold"))
    console.print(Text(printable(data_line(view)), "dim"))
    names = min(_NAME_WIDTH, max(map(cell_len, row_names(view))))
    blocks: list[Block] = [block for part in briefing(view) for block in (Paragraph(""), *part)]
    blocks += headline(view, max(1, (console.width - names - 3) // _VALUE_WIDTH)).blocks
    if judged := gates(view):
        tables = [block for block in judged.blocks if isinstance(block, Table)]
        title = Paragraph(view.say("gates.title") if judged.alarm else judged.title, "lead")
        blocks += [Paragraph(""), title, *tables] if tables or not judged.alarm else []
    for block in (*blocks, Paragraph("")):
        _show(console, block)
