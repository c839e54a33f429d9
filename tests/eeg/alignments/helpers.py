from praatio import textgrid


def write_grid(path, **tiers):
    """A TextGrid whose tiers are lists of (start, end, label)."""
    end = max(entries[-1][1] for entries in tiers.values()) + 0.5
    grid = textgrid.Textgrid(0, end)
    for name, entries in tiers.items():
        grid.addTier(textgrid.IntervalTier(name, entries, 0, end))
    path.parent.mkdir(exist_ok=True)
    grid.save(str(path), "long_textgrid", includeBlankSpaces=True)
    return path


def spoken(labels, start=0.25, each=0.25):
    """Intervals of equal length for the labels between the spaces."""
    return [
        (start + n * each, start + (n + 1) * each, label) for n, label in enumerate(labels.split())
    ]
