"""Running tasks on a Dask cluster. It needs the `dask` extra."""
