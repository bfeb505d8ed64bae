"""The owner's routes under /api/v1/rest/. None of them names a file."""
