"""Keeping the store level with the agents' files: plan, ingest, derive, watch."""
