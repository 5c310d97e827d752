"""Notebook helpers, the runner, the renderer and the command line."""
