"""Who acts and who calls: the owner, agents and other nodes, with their tokens and the audit trail."""
