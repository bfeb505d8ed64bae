"""MCP clients that sign in, from end to end."""

import tests.conftest  # noqa: F401 (sets Django up, away from the home of whoever runs this)
