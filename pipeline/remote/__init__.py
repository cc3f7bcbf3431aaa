"""Fetch files by http(s) and from S3 into bounded scratch space."""
