"""The five ways in: each parses a request, calls one action, and presents its answer."""
