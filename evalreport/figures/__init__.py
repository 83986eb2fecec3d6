"""Drawing. The only package that imports matplotlib."""
