#!/usr/bin/env python
"""The same as the `bnw` command."""

from bnwsite.cli import main

if __name__ == "__main__":
    main()
