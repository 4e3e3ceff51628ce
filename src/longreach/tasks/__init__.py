"""The tasks. Each task, or family of tasks, is one module that registers itself."""
