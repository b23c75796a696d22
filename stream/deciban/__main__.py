import sys

from deciban.cli import main

sys.exit(main())
