"""REPLICA: regression forests on patches and context, from coarse to fine."""
