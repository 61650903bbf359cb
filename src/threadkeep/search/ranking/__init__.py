"""Ordering matches by what they are and by what surrounds them. docs/ranking.md explains each signal."""
