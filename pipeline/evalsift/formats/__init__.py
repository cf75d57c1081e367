"""Turn bytes into values: text, JSON, YAML and tables, within stated limits."""
