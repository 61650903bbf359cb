"""The memory provider. `provider.py` is installed as the plugin's `__init__.py`."""
