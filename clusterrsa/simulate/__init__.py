"""Simulated studies, for the demo, for tests and for trying a design before recording."""

from clusterrsa.simulate.demo import example, write_demo
from clusterrsa.simulate.examples import priming_example

__all__ = ["example", "priming_example", "write_demo"]
