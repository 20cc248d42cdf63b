"""Arrays in, frozen records out. Nothing here knows DICOM, a network or the node."""
