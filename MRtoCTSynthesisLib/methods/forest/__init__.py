"""The structured random forest with auto-context (Huynh et al. 2016), and learned filters beside it."""
