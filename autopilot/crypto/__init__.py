"""Keys, signed envelopes and sealed payloads. Nothing here knows of Django or of the database."""
