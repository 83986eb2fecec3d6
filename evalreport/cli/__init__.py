"""The command line."""

from evalreport.cli.app import main

__all__ = ["main"]
