import sys

from passlens_app.cli import main

sys.exit(main())
