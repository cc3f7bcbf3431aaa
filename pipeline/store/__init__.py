"""The Zarr store of tracks, and the cache of what is computed from them."""
