"""What the providers behind HTTP share: endpoints, keys, transport, streams and errors."""
