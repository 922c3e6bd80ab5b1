"""Papers as TOML files, and their typed loader."""
