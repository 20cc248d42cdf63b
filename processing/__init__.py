"""Arrays in, frozen records out. Nothing here knows DICOM, a network or the node."""

import os

# ONNX Runtime otherwise reports its use to Microsoft. It reads this once, as it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
