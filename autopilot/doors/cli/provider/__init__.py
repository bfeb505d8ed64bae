"""The subcommands of `bnw provider`, by subject."""
