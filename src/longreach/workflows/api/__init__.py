"""The Python interface: the functions that `longreach` exports, over the workflows that the command line uses."""
