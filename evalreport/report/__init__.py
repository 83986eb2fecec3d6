"""Findings to a page of sections, which the HTML, Markdown and terminal outputs all render."""
