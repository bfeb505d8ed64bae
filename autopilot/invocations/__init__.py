"""An invocation's life: submitted, judged, claimed at most once, and ended by a signed result."""
