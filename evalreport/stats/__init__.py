"""Statistical methods, one function each, on plain arrays."""
