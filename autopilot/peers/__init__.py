"""Other nodes: knowing them, calling their tools, and answering their calls. docs/protocol.md specifies it."""
