"""The Python interface. `clusterrsa` itself offers these names."""
