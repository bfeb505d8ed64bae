"""Other nodes: knowing them, calling their tools and answering their calls. See docs/protocol.md."""
