"""The features. Each declares its operations and jobs in its `feature.py`."""
