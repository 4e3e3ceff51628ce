"""The basic types, errors and protocols that every other package uses."""
