"""Imported documents: reading them in, keeping them, and saying what they offer."""
