# The tools come from .venv (`make setup`), so the hooks download nothing and agree with CI.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix --force-exclude
        language: system
        types_or: [python, jupyter]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: system
        types_or: [python, jupyter]
      - id: import-direction
        name: direction of imports
        entry: .venv/bin/lint-imports
        language: system
        files: ^pipeline/.*\.py$
        pass_filenames: false
