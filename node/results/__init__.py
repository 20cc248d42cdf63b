"""From a study's result to DICOM objects."""
