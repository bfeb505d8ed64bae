"""Who may call what: identities, capabilities, grants, policies and secrets."""
