import sys

from mdd_gpu.cli import main

if __name__ == "__main__":
    sys.exit(main())
