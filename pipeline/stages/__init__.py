"""The stages of a run, each of which sends work to the cluster and drafts its results."""
