"""Strategies: ways of asking a model about a long text. Each is one module that registers itself."""
