"""Who acts and who calls: people, agents and other nodes, with their tokens and the audit trail."""
