"""The local API: /api/v1/, for the owner's token and for agents'."""
