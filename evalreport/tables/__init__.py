"""A file to typed columns. It knows nothing of models."""
