"""Turn each input format into a track, a gene annotation or a gene table."""
