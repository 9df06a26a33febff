"""Working through more data than fits in memory: arrays in scratch files, and tasks on threads or on Dask."""
