"""Rules on a call's arguments, in CEL, and budgets."""
