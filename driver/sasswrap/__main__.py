"""`python -m sasswrap`."""

import sys

from sasswrap.entry import main

sys.exit(main())
