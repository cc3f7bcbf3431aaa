"""Everything that touches files or a cluster: study, readers, store, scores and results."""
