"""Batches of tables to aligned, checked predictions."""
