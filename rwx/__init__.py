"""Say what each operation of an API does: r reads, w writes, x cannot be undone."""
