"""Signing people in to the console: by a one-time link, or with a password."""
