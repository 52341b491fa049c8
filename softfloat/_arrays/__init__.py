"""The array functions: validation, broadcasting and dtypes, over the kernels or `exact`."""
