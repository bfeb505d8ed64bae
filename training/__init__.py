"""Train the local model of `rwx`. Run `python -m training`."""
