"""The config: its keys, and reading it from YAML or a dict."""
