import sys

from clusterrsa.cli import main

if __name__ == "__main__":
    sys.exit(main())
