"""The hub's server: one memory for many machines and people. It needs the extra `[hub]`."""
