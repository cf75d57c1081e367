"""The warnings of reports. Each function yields sentences about a report's rows; `steps.STEPS` says whose."""
