"""The tables of observations, and of the facts and changes that are derived from them.

The `placings` table has each observation's slot assignment: its slot, the key of its value, its fact, and in `stands`
whether what it says still holds. A fact's `wording` column is the observation whose words are shown.
"""
