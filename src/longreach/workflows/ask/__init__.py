"""One question about some documents, through the prompt, the strategies and the engine that a run measures."""
