"""Models behind one protocol: providers, the local engine, fleets, embedders and tuning."""
