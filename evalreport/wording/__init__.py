"""Every sentence that a report shows, in one catalogue a language, and how its numbers are written."""
