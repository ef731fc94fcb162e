"""``python -m kernelweave``."""

from kernelweave._cli import main

if __name__ == "__main__":
    main(prog_name="kernelweave")
