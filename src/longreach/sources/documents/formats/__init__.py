"""One reader for each kind of file. A reader turns the file's bytes into the text that a person would see in it."""
