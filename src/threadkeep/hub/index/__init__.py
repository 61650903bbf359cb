"""The search index: its two engines, and feeding it from the outbox."""
