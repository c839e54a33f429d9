"""Ridge regression from word vectors to every channel and time."""

from clusterrsa.analyses.encoding.settings import Encoding

__all__ = ["Encoding"]
