"""The version, apart so that any module can read it without importing the package's contents."""

__version__ = "0.2.0"
