import sys

from dims64.cli import main

sys.exit(main())
