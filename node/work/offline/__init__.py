"""The work of the commands that need no running node: no ledger, and no DICOM network."""
