"""Benchmarks of a running node."""

import tests.conftest  # noqa: F401 (sets Django up, away from the home of whoever runs this)
