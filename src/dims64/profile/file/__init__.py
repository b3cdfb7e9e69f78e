"""Profile files: ranges in TOML, to keep beside a model."""
