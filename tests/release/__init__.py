"""What a release wrote and offered, and the tests that hold today's code to it.

Only the public surface is used here, so that moving a private module changes nothing in this folder.
"""
