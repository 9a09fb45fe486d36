"""The `mr2ct` command."""
