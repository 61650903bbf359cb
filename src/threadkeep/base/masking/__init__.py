"""Hide secrets in text that is indexed or shown. The archive keeps the original."""

from threadkeep.base.masking.masker import MASK, Masker, Secret

__all__ = ["MASK", "Masker", "Secret"]
