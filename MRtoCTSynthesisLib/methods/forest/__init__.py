"""The structured random forest with auto-context (Huynh et al. 2016)."""
