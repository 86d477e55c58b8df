import sys

from psn.cli import main

sys.exit(main())
