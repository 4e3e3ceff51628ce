"""One file for each provider: the `PROVIDER` in `PROVIDER/NAME`."""
