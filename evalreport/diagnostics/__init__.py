"""The numbers behind the figures, and the notes."""
