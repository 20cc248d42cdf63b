"""From a DICOM dataset to a Mammogram, and coordinates back."""
