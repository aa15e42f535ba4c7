import sys

from opbuild._cli import main

sys.exit(main())
