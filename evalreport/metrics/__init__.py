"""Tallies, and each metric declared once."""
