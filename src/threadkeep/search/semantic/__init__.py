"""`hybrid` and `deep` search. Lexical search imports none of this."""
