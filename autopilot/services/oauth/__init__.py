"""Tokens that the node gets and renews itself: by OAuth 2, or by logging in to the API."""
