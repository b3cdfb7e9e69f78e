"""The `dims64` command: arguments in, text out."""

from dims64.cli.app import main

__all__ = ["main"]
