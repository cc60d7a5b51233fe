"""Files: formats, hashes and directories."""
