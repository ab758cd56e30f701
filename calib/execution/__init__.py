"""Where work runs: in threads, in processes that can be killed, or on a Dask cluster."""
