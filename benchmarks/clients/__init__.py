"""Real MCP clients against a stub model."""

import tests.conftest  # noqa: F401 (sets Django up, away from the home of whoever runs this)
