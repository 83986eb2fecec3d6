"""Report folders: writing them whole, and checking, redrawing and listing them later."""
