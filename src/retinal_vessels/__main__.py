"""``python -m retinal_vessels`` is the ``retinal-vessels`` command."""

from retinal_vessels.cli import main

if __name__ == "__main__":
    main()
