"""Everything in mammocad that knows DICOM, disks, clocks and networks."""

__version__ = "0.1.0.dev0"

PRODUCT = "mammocad"
RESEARCH_NAME = f"RESEARCH {PRODUCT}"
"""How results name their maker, and how the node knows its own in an archive."""
RESEARCH_NOTICE = "RESEARCH USE ONLY. Not a medical device; not for diagnosis."
