"""From predictions to findings."""
