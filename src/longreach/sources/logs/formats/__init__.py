"""One file for each format of log. Each adds itself to `base.log_formats`."""
