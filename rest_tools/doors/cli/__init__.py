"""The subcommands of `bnw rest`, as mixins of one command."""
