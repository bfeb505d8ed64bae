"""The owner's pages. A view parses a form, calls one action, and presents the outcome."""
