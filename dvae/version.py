"""The release number. CITATION.cff has it too."""

VERSION = "0.3.0"
