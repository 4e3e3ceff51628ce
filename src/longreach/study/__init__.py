"""A study, the models that it names, and its plan of conditions."""
