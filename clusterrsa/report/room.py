"""How much a figure has room for. Captions name these limits, and figures keep to them."""

MOST_PAGE_BYTES = 14_500_000  # Under 15 MB, which passes as an attachment to a letter.
MOST_PANELS = 6  # Models that each get a line or a panel.
MOST_ROWS = 50  # Models that each get a named row.
MOST_VIEWS = 4  # Conditions, or differences between them, that get figures of their own.
MOST_CONDITIONS = 14
CROWD = 300  # With this many words, single cells and dots are too small to see.
MOST_WORDS = 1000  # More than a panel has pixels, and scaling takes the cube of their number.
