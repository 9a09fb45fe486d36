"""What the module does, as steps of a Task: nodes in, nodes out."""
