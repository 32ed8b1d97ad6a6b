"""`forget`: choose what to erase, erase it with everything derived from it, and keep it out of later imports.

`requests.py` runs these steps: `select.py`, `cut_sentences.py`, `derived_rows.py`, `erase.py`. To make a feature's own
data erasable, see `eraser.py`.
"""
