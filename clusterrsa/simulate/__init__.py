"""Simulated studies, for the demo, for tests and for trying a design before recording."""

from clusterrsa.simulate.demo import example, write_demo

__all__ = ["example", "write_demo"]
