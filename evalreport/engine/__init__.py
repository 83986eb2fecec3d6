"""Runs summaries over rows: prepare, accumulate, merge and settle, in memory or chunk by chunk."""
